#include "cpu/parallel.hpp"

#include <atomic>

namespace nufft::cpu {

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
