#include "cpu/parallel.hpp"

#include <omp.h>
#include <pthread.h>

#include <atomic>

namespace nufft::cpu {
namespace {

/// A forked child has none of OpenMP's idle threads, and would wait for them for ever. So they are
/// ended before a fork, and each process starts its own when it next needs them.
[[maybe_unused]] const int ends_threads_before_fork =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

void run_items(int threads, std::int64_t items, ItemFunction function, const void* context) {
  if (threads == 1 || items <= 1) {
    for (std::int64_t item = 0; item < items; ++item) function(context, 0, item);
    return;
  }
  // Many small items go out several at a time, to spare the counter.
  const std::int64_t grain = std::max<std::int64_t>(1, items / (std::int64_t{threads} * 64));
  alignas(64) std::atomic<std::int64_t> next{0};
  alignas(64) std::atomic<int> workers{0};
#pragma omp parallel num_threads(threads)
  {
    int worker = -1;
    for (std::int64_t first = next.fetch_add(grain); first < items; first = next.fetch_add(grain)) {
      if (worker < 0) worker = workers++;
      const std::int64_t end = std::min(first + grain, items);
      for (std::int64_t item = first; item < end; ++item) function(context, worker, item);
    }
  }
}

}  // namespace nufft::cpu
