#pragma once

#include <cstdint>

#include "nufft/backproject.hpp"

namespace nufft::sar {

/// The weight of sample `index` of `count`, as scipy.signal.windows gives it.
double taper_weight(Taper taper, std::int64_t index, std::int64_t count);

}  // namespace nufft::sar
