#pragma once

// Cards to plan for, with no GPU at hand.

#include "plan/hardware.hpp"

namespace nufft::testing::cards {

inline constexpr Hardware hopper{.is_gpu = true,
                                 .compute_capability = 90,
                                 .multiprocessors = 132,
                                 .double_tensor_cores = true,
                                 .cache_bytes = 50 << 20,
                                 .shared_bytes = 227 << 10};
inline constexpr Hardware turing{.is_gpu = true,
                                 .compute_capability = 75,
                                 .multiprocessors = 40,
                                 .fast_double = false,
                                 .cache_bytes = 4 << 20};
inline constexpr double plenty = 1e12;

}  // namespace nufft::testing::cards
