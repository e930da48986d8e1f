#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/buffer.hpp"
#include "cpu/segment.hpp"
#include "nufft/points.hpp"
#include "plan/cpu_tiling.hpp"
#include "plan/stack.hpp"

namespace nufft::cpu {

/// Points located on the fine grid and grouped by set and tile. The order depends on the points
/// alone, not on the threads that sorted them.
template <typename Real>
class SortedPoints {
 public:
  /// An index has `index_bits` bits, so a segment draws on no longer a stretch of its set.
  explicit SortedPoints(Device& device, int index_bits = 32);

  /// Drops the weights. Returns false, and holds no points, if a coordinate is not usable. Of a
  /// stack, `plan` is one partition's.
  [[nodiscard]] bool assign(const Points& points, const GridPlan& plan, const CpuTiling& tiling,
                            const StackAxis& stack = {});
  void set_weights(const Real* weights);

  [[nodiscard]] std::int64_t sets() const { return sets_; }
  [[nodiscard]] std::int64_t points_per_set() const { return count_; }
  [[nodiscard]] std::span<const Segment> segments(std::int64_t set, std::int64_t tile) const {
    const std::int64_t index = set * tiles_ + tile;
    return {segments_.data() + first_segments_[index],
            segments_.data() + first_segments_[index + 1]};
  }
  [[nodiscard]] SegmentView<Real> view(const Segment& segment) const;

  /// Whether segments index the values in buckets, not in the caller's order. The results are the
  /// same either way. Buckets are as long as a vector of values, and `fill_buckets` also weights.
  [[nodiscard]] bool has_buckets() const { return !bucket_places_.empty(); }
  [[nodiscard]] std::int64_t bucket_place(std::int64_t point) const {
    return has_buckets() ? bucket_places_.data()[point] : point;
  }
  void fill_buckets(const std::complex<Real>* values, std::complex<Real>* buckets) const;
  void empty_buckets(const std::complex<Real>* buckets, std::complex<Real>* values) const;

 private:
  class Distribution;

  void cut_into_segments(std::span<const std::int64_t> bucket_ends, std::int64_t slabs);
  void sort_segments(const CpuTiling& tiling);
  template <typename Move>
  void for_each_bucket_place(const std::complex<Real>* buckets, const Move& move) const;

  Device* device_;
  int index_bits_;
  int dimensions_ = 0;
  std::int64_t sets_ = 0;
  std::int64_t count_ = 0;
  std::int64_t tiles_ = 0;
  Buffer<std::byte> records_;  ///< Segment after segment, as SegmentSort leaves them.
  Buffer<std::uint32_t> bucket_places_;
  Buffer<Real> weights_;  ///< In sorted order, or with buckets in the caller's.
  std::vector<Segment> segments_;
  std::vector<std::int64_t> first_segments_;  ///< [sets, tiles], and the end.
};

}  // namespace nufft::cpu
