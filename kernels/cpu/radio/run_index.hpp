#pragma once

#include <span>
#include <vector>

#include "backend/buffer.hpp"
#include "cpu/radio/run_kernels.hpp"

namespace nufft::cpu {

/// The samples as runs of channels, in the order of their tiles, within a tile in that of their
/// slabs, and within a slab in that of their rows.
class RunIndex {
 public:
  explicit RunIndex(Device& device) : device_(device), runs_(device) {}

  template <typename Real>
  void assign(const RunSetup<Real>& setup, const RunKernels<Real>& kernels);

  [[nodiscard]] int tiles(int axis) const { return tiles_[axis]; }
  [[nodiscard]] std::span<const ChannelRun> runs(int tile_row, int tile_column,
                                                 const radio::SlabRange& slabs) const;
  [[nodiscard]] bool has_any(const radio::SlabRange& slabs) const;
  [[nodiscard]] bool has_any_in_row(std::int64_t tile_row) const {
    return tile_starts_[(tile_row + 1) * tiles_[1]] > tile_starts_[tile_row * tiles_[1]];
  }

 private:
  static constexpr int most_parts = 16;  ///< Each has a counter for every tile.

  template <typename Real, typename Visit>
  void for_each_run(const RunSetup<Real>& setup, const RunKernels<Real>& kernels,
                    std::int64_t first, std::int64_t end, const Visit& visit) const;
  void sort_by_slab(int slabs);

  Device& device_;
  int tiles_[2]{};
  Buffer<ChannelRun> runs_;
  std::vector<std::int64_t> tile_starts_;
  std::vector<bool> is_slab_used_;
};

}  // namespace nufft::cpu
