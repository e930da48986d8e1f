#pragma once

#include <algorithm>

#include "backend/device.hpp"

namespace nufft {

/// What a plan that is about to allocate may hold on the device, with the bytes that it has already
/// and will use again or free first.
inline double available_bytes(const Device& device, const Compute& compute,
                              std::int64_t reusable_bytes = 0) {
  const std::int64_t free = device.free_bytes() + reusable_bytes;
  return static_cast<double>(compute.memory_limit > 0 ? std::min(compute.memory_limit, free)
                                                      : free);
}

}  // namespace nufft
