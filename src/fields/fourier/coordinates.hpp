// What a user should be told about the coordinates in a file.

#pragma once

#include <span>

#include "io/array.hpp"
#include "nufft/options.hpp"
#include "run/task.hpp"

namespace nufft::fourier {

/// Warns where reading coordinates [sets, M, d] as doubles may cost more than the tolerance, as it
/// does with nanoseconds since 1970. `frequencies` are the highest of each axis, in cycles per
/// unit.
void warn_of_rounding(const io::Array& coordinates, std::span<const double> frequencies,
                      run::TaskInfo& info);

/// The units of points [sets, M, d], and how many periods they span. Coordinates in other units
/// than the config says give noise, and nothing else would show it.
std::string describe_span(const io::Array& points, const Options& options);

/// What each index of the modes stands for.
std::vector<run::ResultAxis> mode_axes(const Options& options);

}  // namespace nufft::fourier
