// How many threads the CPU's kernels use. The loops themselves are in core/thread_pool.hpp.

#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/device.hpp"
#include "core/thread_pool.hpp"

namespace nufft::cpu {

/// The threads to use on work that takes one of them about `seconds`: all, or one where waking the
/// others would cost more than it saves.
inline int threads_for(const Device& device, double seconds) {
  const int threads = device.hardware().threads;
  return seconds > 40e-6 + 2e-6 * threads ? threads : 1;
}

/// How many different values of `worker` a `for_each_item` loop can pass, and so how many private
/// buffers it needs.
inline int worker_count(int threads, std::int64_t items) {
  return static_cast<int>(std::clamp<std::int64_t>(items, 1, threads));
}

using nufft::for_each_item;

}  // namespace nufft::cpu
