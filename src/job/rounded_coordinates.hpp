#pragma once

#include <span>

#include "io/array.hpp"
#include "job/task.hpp"

namespace nufft::job {

/// Warns where reading coordinates [sets, M, d] as doubles may cost more than the tolerance, as it
/// does with nanoseconds since 1970. `frequencies` are the highest of each axis, in cycles per
/// unit.
void warn_of_rounding(const io::Array& coordinates, std::span<const double> frequencies,
                      Layout& layout);

}  // namespace nufft::job
