#pragma once

// GPU memory that plans have finished with, kept for the next plan. Asking the driver for memory
// and giving it back takes longer than most transforms. All functions act on the current GPU.

#include <cstdint>

namespace nufft::cuda {

struct Block {
  void* pointer = nullptr;
  std::int64_t bytes = 0;
};

/// A kept block of at least this size and at most an eighth more, or else a null one.
Block take_spare_block(std::int64_t bytes);

/// Keeps a block that no queued work uses. The oldest are freed until at most `most_bytes` remain.
void keep_spare_block(const Block& block, std::int64_t most_bytes);

std::int64_t spare_bytes();
void free_spare_blocks();

}  // namespace nufft::cuda
