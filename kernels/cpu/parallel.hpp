#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/device.hpp"

namespace nufft::cpu {

/// The threads to use on work that takes one of them about `seconds`: all, or one where waking the
/// others would cost more than it saves. Never some, since OpenMP ends the threads that a team
/// leaves out, and has to start them again.
inline int threads_for(const Device& device, double seconds) {
  const int threads = device.hardware().threads;
  return seconds > 40e-6 + 2e-6 * threads ? threads : 1;
}

/// How many workers `for_each_item` can tell apart.
inline int worker_count(int threads, std::int64_t items) {
  return static_cast<int>(std::clamp<std::int64_t>(items, 1, threads));
}

using ItemFunction = void (*)(const void* context, int worker, std::int64_t item);
void run_items(int threads, std::int64_t items, ItemFunction function, const void* context);

/// Calls `work(worker, item)`, which must not throw, for each item from 0 up. Items are handed out
/// in order, so one may wait for an earlier one. `worker` is under `worker_count`, and no two calls
/// have the same at the same time.
template <typename Work>
void for_each_item(int threads, std::int64_t items, const Work& work) {
  const ItemFunction call = [](const void* context, int worker, std::int64_t item) {
    (*static_cast<const Work*>(context))(worker, item);
  };
  run_items(threads, items, call, &work);
}

}  // namespace nufft::cpu
