#include "cuda/spare_memory.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "cuda/contexts.hpp"

namespace nufft::cuda {
namespace {

constexpr std::size_t most_blocks = 128;

struct Spares {
  std::deque<Block> blocks;  ///< The oldest first.
  std::int64_t bytes = 0;

  void free_oldest() {
    cudaFree(blocks.front().pointer);
    bytes -= blocks.front().bytes;
    blocks.pop_front();
  }
};

/// Calls `function` with the spares of the current GPU, which no other thread uses meanwhile.
template <typename Function>
auto with_spares(Function function) {
  const ContextName context = current_context();
  const std::scoped_lock lock(ByContext<Spares>::all().mutex);
  return function(ByContext<Spares>::all().kept[context]);
}

}  // namespace

Block take_spare_block(std::int64_t bytes) {
  return with_spares([&](Spares& spares) {
    auto best = spares.blocks.end();
    for (auto block = spares.blocks.begin(); block != spares.blocks.end(); ++block) {
      const bool fits = block->bytes >= bytes && block->bytes <= bytes + bytes / 8;
      if (fits && (best == spares.blocks.end() || block->bytes <= best->bytes)) best = block;
    }
    if (best == spares.blocks.end()) return Block{};
    const Block taken = *best;
    spares.blocks.erase(best);
    spares.bytes -= taken.bytes;
    return taken;
  });
}

void keep_spare_block(const Block& block, std::int64_t most_bytes) {
  with_spares([&](Spares& spares) {
    spares.blocks.push_back(block);
    spares.bytes += block.bytes;
    while (spares.bytes > most_bytes || spares.blocks.size() > most_blocks) spares.free_oldest();
  });
}

std::int64_t spare_bytes() {
  return with_spares([](const Spares& spares) { return spares.bytes; });
}

void free_spare_blocks() {
  with_spares([](Spares& spares) {
    while (!spares.blocks.empty()) spares.free_oldest();
  });
}

}  // namespace nufft::cuda
