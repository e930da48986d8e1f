// Parallel loops on the CPU. The calling thread starts on the items at once, and helper threads
// join in as they wake up. The caller waits only for helpers that have joined, so a helper that the
// system does not run, because its core is busy, delays nothing. OpenMP waits for its whole team at
// the end of every loop, which beside one busy process is many times slower than a single thread.

#pragma once

#include <cstdint>

namespace nufft {

/// The threads that this process may use: its cores, within OMP_NUM_THREADS.
int default_threads();
/// For `Compute::threads`, where 0 asks for the default.
inline int threads_or_default(int threads) { return threads > 0 ? threads : default_threads(); }

using ItemFunction = void (*)(const void* context, int worker, std::int64_t item);
void run_items(int threads, std::int64_t items, ItemFunction function, const void* context);

/// Calls `work(worker, item)`, which must not throw, for each item from 0 up, on up to `threads`
/// threads; on fewer where the system refuses to start more, and on one within another such loop.
/// Items are handed out in order, so one may wait for an earlier one. `worker` is less than both
/// `threads` and `items`, and no two calls have the same one at the same time.
template <typename Work>
void for_each_item(int threads, std::int64_t items, const Work& work) {
  const ItemFunction call = [](const void* context, int worker, std::int64_t item) {
    (*static_cast<const Work*>(context))(worker, item);
  };
  run_items(threads, items, call, &work);
}

}  // namespace nufft
