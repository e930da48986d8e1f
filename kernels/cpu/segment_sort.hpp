#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/segment.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft::cpu {

/// A located point that is among those of its tile, but not yet sorted there.
template <typename Real, int Dimensions>
struct Record {
  Bits<Real> coordinates[Dimensions];
  std::uint32_t index;
  std::uint32_t bin;
};

/// Sorts the Records of a segment in place, into one array after another: each coordinate, the
/// indices, and the runs, which take the room of the bins.
template <typename Real>
class SegmentSort {
 public:
  static constexpr std::int64_t point_bytes(int dimensions) {
    return dimensions * sizeof(Real) + 2 * sizeof(std::uint32_t);
  }
  static SegmentView<Real> view(const std::byte* sorted, int count, int dimensions);

  explicit SegmentSort(const CpuTiling& tiling);

  [[nodiscard]] std::int64_t scratch_bytes(std::int64_t count) const;
  /// Returns whether the segment is crowded.
  bool operator()(std::byte* records, int count, std::byte* scratch) const;

 private:
  bool scan_bins(std::uint32_t* bins, Run* runs) const;

  CpuTiling tiling_;
  std::int64_t bin_count_;
};

}  // namespace nufft::cpu
