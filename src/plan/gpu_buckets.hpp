#pragma once

// Plans the buckets of the GPU's bucket sort (kernels/cuda/bucket_sort.cu).
//
// The steps of all columns, in their sorted order, are cut into equal ranges, and the card counts
// the points of each range. Neighbouring ranges are then merged into buckets, each as large as one
// block can sort in shared memory. So the buckets follow the density of the points.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "plan/gpu_tiling.hpp"
#include "plan/hardware.hpp"

namespace nufft {

inline constexpr int bucket_threads = 1024;
inline constexpr int max_ranges = 1 << 13;
inline constexpr int bucket_bits = 12;
inline constexpr int max_buckets = (1 << bucket_bits) - 1;
/// On its way through the sort, a point's place shares a word with a tag: the last few bits of its
/// column's number. So a longer tag allows more columns in a bucket, and fewer points.
inline constexpr int least_tag_bits = 6;
inline constexpr int most_tag_bits = 7;
/// The shared memory of a block that deals a page of points to their buckets.
inline constexpr int dealing_bytes = 97 << 10;

/// As many as leave a block's threads the registers to sort them.
constexpr int most_bucket_points(bool is_double) { return (is_double ? 28 : 48) << 10; }

/// How a plan's steps are cut into ranges, and what a bucket can hold.
struct Ranges {
  unsigned steps = 0;
  int bits = 0;           ///< A range has 2 to this many steps.
  int bucket_ranges = 0;  ///< The most that one bucket may have.
  int bucket_points = 0;  ///< Likewise.
  int place_bits = 0;     ///< Below the tag.
  /// So that all blocks get as much work, the ranges are first cut into parts with about as many
  /// points. A part is one bucket, unless that would be too large.
  int parts = 0;
  unsigned part_points = 0;

  [[nodiscard]] constexpr int count() const { return static_cast<int>((steps - 1) >> bits) + 1; }
};

/// For `points` in `steps` of `step_keys` each. There are none where even points of one density
/// would not fit the buckets.
std::optional<Ranges> choose_ranges(const Tiling& tiling, std::int64_t steps, int step_keys,
                                    std::int64_t points, bool is_double, const Hardware& hardware);

/// Calls `start(range)` with the first range of each of a part's buckets. `points_before` has a sum
/// for each range, and the total. False where one range has too many points for any bucket.
template <typename Start>
constexpr bool cut_part(const Ranges& ranges, const unsigned* points_before, int part,
                        Start start) {
  // The part has the ranges whose first point is in its share.
  int bounds[2] = {};
  for (int stride = max_ranges; stride > 0; stride /= 2) {
    for (int side = 0; side < 2; ++side) {
      const int further = std::min(bounds[side] + stride, ranges.count());
      if (points_before[further - 1] < (part + side) * ranges.part_points) bounds[side] = further;
    }
  }
  for (int first = bounds[0], end = 0; first < bounds[1]; first = end) {
    start(first);
    end = std::min(first + ranges.bucket_ranges, bounds[1]);
    while (points_before[end] - points_before[first] > static_cast<unsigned>(ranges.bucket_points))
      --end;
    if (end == first) return false;
  }
  return true;
}

}  // namespace nufft
