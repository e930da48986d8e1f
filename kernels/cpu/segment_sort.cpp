// Sorts the points of one segment by the block in which their windows start, and in 3D then by
// plane.
//
// It is a counting sort, which keeps equal points in their order, and a segment is small enough for
// it to stay within the cache. The result is one array for each coordinate, which SIMD loads can
// read, and a list of runs: the successive points that share a block.

#include "cpu/segment_sort.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/dispatch.hpp"
#include "cpu/counting.hpp"

namespace nufft::cpu {

template <typename Real>
SegmentView<Real> SegmentSort<Real>::view(const std::byte* sorted, int count, int dimensions) {
  SegmentView<Real> result{.count = count};
  const auto* words = reinterpret_cast<const Bits<Real>*>(sorted);
  for (int axis = max_dimensions - dimensions; axis < max_dimensions; ++axis, words += count) {
    result.coordinates[axis] = words;
  }
  result.indices = reinterpret_cast<const std::uint32_t*>(words);
  result.runs = reinterpret_cast<const Run*>(result.indices + count);
  return result;
}

template <typename Real>
SegmentSort<Real>::SegmentSort(const CpuTiling& tiling)
    : tiling_(tiling), bin_count_(tiling.blocks_per_tile()) {}

template <typename Real>
std::int64_t SegmentSort<Real>::scratch_bytes(std::int64_t count) const {
  return round_up<std::int64_t>(count * point_bytes(tiling_.dimensions) + 4 * bin_count_, 256);
}

/// Turns counts into starts, and lists the runs.
template <typename Real>
bool SegmentSort<Real>::scan_bins(std::uint32_t* bins, Run* runs) const {
  // A cell takes only a few plain additions from a bin of this many points.
  constexpr std::uint32_t crowded = 128;
  const TileAxis across = tiling_.axes[CpuTiling::row_axis];
  const TileAxis along = tiling_.axes[CpuTiling::column_axis];
  const int planes = tiling_.axes[CpuTiling::plane_axis].edge;
  const int longest = max_run(tiling_.dimensions);
  std::uint32_t total = 0;
  std::uint32_t fullest = 0;
  for (int row = 0; row < across.edge; row += across.block) {
    const int row_place = row * tiling_.row_pitch;
    for (int column = 0; column < along.edge; column += along.block) {
      const std::uint32_t start = total;
      for (int plane = 0; plane < planes; ++plane, ++bins) {
        fullest = std::max(fullest, *bins);
        total += std::exchange(*bins, total);
      }
      for (auto left = static_cast<int>(total - start); left > 0; left -= longest) {
        *runs++ = Run(row_place + column, std::min(left, longest));
      }
    }
  }
  return fullest > crowded;
}

template <typename Real>
bool SegmentSort<Real>::operator()(std::byte* records, int count, std::byte* scratch) const {
  return with_constant<1, max_dimensions>(tiling_.dimensions, [&](auto dimensions) {
    using Point = Record<Real, dimensions>;
    static_assert(sizeof(Point) == point_bytes(dimensions));
    const std::ptrdiff_t length = count;
    auto* points = reinterpret_cast<Point*>(scratch);
    auto* bins = reinterpret_cast<std::uint32_t*>(points + length);
    std::memcpy(points, records, length * sizeof(Point));
    std::fill_n(bins, bin_count_, 0);
    const auto bin = [points](std::ptrdiff_t point) { return points[point].bin; };
    take_places(length, bins, bin, [](std::ptrdiff_t, std::ptrdiff_t) {});

    auto* coordinates = reinterpret_cast<Bits<Real>*>(records);
    auto* indices = reinterpret_cast<std::uint32_t*>(coordinates + dimensions * length);
    const bool is_crowded = scan_bins(bins, reinterpret_cast<Run*>(indices + length));
    take_places(length, bins, bin, [=](std::ptrdiff_t point, std::ptrdiff_t place) {
      for (int axis = 0; axis < decltype(dimensions)::value; ++axis) {
        coordinates[axis * length + place] = points[point].coordinates[axis];
      }
      indices[place] = points[point].index;
    });
    return is_crowded;
  });
}

template class SegmentSort<float>;
template class SegmentSort<double>;

}  // namespace nufft::cpu
