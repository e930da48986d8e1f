#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/buffer.hpp"
#include "nufft/points.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft::cpu {

/// The most points that are summed in registers before the sum goes to memory. It bounds the
/// rounding error of a cluster, which grows with the length of a plain sum.
constexpr int max_run(int dimensions) { return dimensions == 3 ? 64 : 32; }

/// Some points of one tile, sorted by block, and in 3D then by plane.
struct Segment {
  std::int64_t first = 0;   ///< Its place among all sorted points.
  std::int64_t origin = 0;  ///< The point of its set from which its indices count.
  std::int64_t set = 0;
  std::int32_t count = 0;
  bool is_crowded = false;  ///< Some block has so many points that sums need compensation.
};

/// What kernels read of a segment.
template <typename Real>
struct SegmentView {
  /// From the top: the block within the tile, the cell within the block, the fraction. Null on the
  /// axes that the grid lacks. A vector's worth past the end may be read.
  std::array<const Bits<Real>*, max_dimensions> coordinates{};
  const Bits<Real>* indices = nullptr;
  const std::uint8_t* runs = nullptr;  ///< Lengths of successive runs of points of one block.
  const Real* weights = nullptr;       ///< Or null.
  int count = 0;
};

/// Points located on the fine grid and grouped by set and tile. The order depends on the points
/// alone, not on the threads that sorted them.
template <typename Real>
class SortedPoints {
 public:
  /// An index has `index_bits` bits, so a segment draws on no longer a stretch of its set.
  explicit SortedPoints(Device& device, int index_bits = 32);

  /// Drops the weights. Returns false, and holds no points, if a coordinate is not usable.
  [[nodiscard]] bool assign(const Points& points, const GridPlan& plan, const CpuTiling& tiling);
  void set_weights(const Real* weights);

  [[nodiscard]] std::int64_t sets() const { return sets_; }
  [[nodiscard]] std::int64_t points_per_set() const { return count_; }
  [[nodiscard]] std::span<const Segment> segments(std::int64_t set, std::int64_t tile) const {
    const std::int64_t index = set * tiles_ + tile;
    return {segments_.data() + first_segments_[index],
            segments_.data() + first_segments_[index + 1]};
  }
  [[nodiscard]] SegmentView<Real> view(const Segment& segment) const;

 private:
  class Distribution;

  void cut_into_segments(std::span<const std::int64_t> bucket_ends, std::int64_t slabs);
  void sort_segments(const CpuTiling& tiling);

  Device* device_;
  int index_bits_;
  int dimensions_ = 0;
  std::int64_t sets_ = 0;
  std::int64_t count_ = 0;
  std::int64_t tiles_ = 0;
  Buffer<Bits<Real>> words_;  ///< Segment after segment: each coordinate's array, then the indices.
  Buffer<std::uint8_t> runs_;
  Buffer<Real> weights_;
  std::vector<Segment> segments_;
  std::vector<std::int64_t> first_segments_;  ///< [sets, tiles], and the end.
};

}  // namespace nufft::cpu
