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

inline constexpr int max_ranges = 1 << 13;
inline constexpr int bucket_bits = 12;
inline constexpr int max_buckets = (1 << bucket_bits) - 1;
/// On its way through the sort, a point carries only this many bits of its column's number.
inline constexpr int column_tag_bits = 6;
/// So many bits are left for its place, which limits the number of points.
inline constexpr int place_bits = 32 - column_tag_bits;
/// The shared memory of a block that deals a page of points to their buckets.
inline constexpr int dealing_bytes = 80 << 10;

/// As many as leave a block's threads the registers to sort them.
constexpr int most_bucket_points(bool is_double) { return (is_double ? 28 : 48) << 10; }

/// How a plan's steps are cut into ranges, and what a bucket can hold.
struct Ranges {
  unsigned steps = 0;
  int bits = 0;           ///< A range has 2 to this many steps.
  int bucket_ranges = 0;  ///< The most that one bucket may have.
  int bucket_points = 0;  ///< Likewise.

  [[nodiscard]] constexpr int count() const { return static_cast<int>((steps - 1) >> bits) + 1; }
};

/// For `points` in `steps` of `step_keys` each. There are none where even points of one density
/// would not fit the buckets.
std::optional<Ranges> choose_ranges(const Tiling& tiling, std::int64_t steps, int step_keys,
                                    std::int64_t points, bool is_double, const Hardware& hardware);

/// The range at which a bucket that starts with range `first` must end. `points_before` has a sum
/// for each range, and the total. It is `first` where that range alone has too many points.
constexpr int bucket_end(const Ranges& ranges, const unsigned* points_before, int first) {
  const int last = std::min(first + ranges.bucket_ranges, ranges.count());
  const unsigned most = points_before[first] + ranges.bucket_points;
  int end = first;
  for (int stride = max_ranges; stride > 0; stride /= 2) {
    if (end + stride <= last && points_before[end + stride] <= most) end += stride;
  }
  return end;
}

}  // namespace nufft
