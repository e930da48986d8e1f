#pragma once

// Cuts the sorted points of each column into work items. On the way it notes which planes hold any
// points, and which hold crowds.

#include "cuda/launch.cuh"
#include "cuda/sort.cuh"
#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

/// The slowest axis is cut into this many zones, a bit for each.
inline constexpr int zones = 64;
using Zones = unsigned long long;

struct PlaneFindings {
  Zones occupied;  ///< Those in which a step with points starts.
  /// The planes where crowded items start, counted from the middle of the axis, since crowds gather
  /// around plane 0 and wrap there. Both are maxima, and 0 where no item is crowded.
  unsigned last_crowded_plus_one;
  unsigned planes_from_first_crowded;
};

struct Division {
  Tiling tiling;
  SortedKeys keys;
  std::int64_t columns;
  GpuPolicy policy;
  WorkItem* items;
  PlaneFindings* findings;

  /// That call `divide_columns`.
  [[nodiscard]] __host__ __device__ unsigned blocks() const {
    return static_cast<unsigned>(divide_up<std::int64_t>(columns, plain_block));
  }

  /// The points before a sorted one, of which the late ones count twice.
  [[nodiscard]] __host__ __device__ unsigned load_before(unsigned point) const {
    const unsigned first_late = keys.total - std::min<unsigned>(policy.late_points, keys.total);
    return point + (std::max(point, first_late) - first_late);
  }

  /// Its first sorted point and its end. Past the last column there are none.
  [[nodiscard]] __device__ uint2 points_of(std::int64_t column) const {
    const std::int64_t column_keys = std::int64_t{tiling.slab_steps()} * policy.step_keys;
    return keys.count_below(min(column, columns) * column_keys,
                            min(column + 1, columns) * column_keys);
  }

  /// Of a sorted point of this column, counting on through the columns.
  [[nodiscard]] __device__ unsigned step_at(unsigned column, unsigned point) const {
    return keys.group_at(point, policy.step_keys, column * tiling.slab_steps(),
                         tiling.slab_steps());
  }

  /// The first plane of such a step.
  [[nodiscard]] __device__ unsigned plane_of(unsigned column, unsigned step) const {
    const unsigned slab = column / (tiling.bins_x * tiling.bins_y) % tiling.slabs;
    return slab * tiling.slab_planes +
           (step - column * tiling.slab_steps()) * tiling.shape.step_planes;
  }
};

/// A column's items start at `column + load_before(begin) / item_points`, which leaves each column
/// room enough without a scan. Places that it does not need get empty items. This makes every
/// `stride`th of them, from `skipped` on.
__device__ inline void make_items(const Division& division, unsigned column, uint2 points,
                                  unsigned skipped, unsigned stride) {
  const unsigned begin = points.x;
  const unsigned end = points.y;
  const unsigned most = division.policy.item_points;
  const unsigned before = division.load_before(begin);
  const unsigned after = division.load_before(end);
  const unsigned size = round_up<unsigned>(
      divide_up(end - begin, max(divide_up(after - before, most), 1U)), warp_size);
  const std::int64_t half_crowd = std::int64_t{division.policy.safe_terms} * size / 2;
  for (unsigned item = skipped; item <= after / most - before / most; item += stride) {
    const unsigned first = min(begin + item * size, end);
    const unsigned last = min(first + size, end);
    const bool may_be_crowded = first < last && end - begin > 2 * half_crowd;
    const unsigned step = may_be_crowded ? division.step_at(column, first) : 0;
    const auto shares_step = [&](std::int64_t point) {
      return point >= begin && point < end &&
             division.keys.is_in_group(point, division.policy.step_keys, step);
    };
    // In a step with a crowd of points, every item has half of that crowd before or after it.
    const bool is_crowded = may_be_crowded && shares_step(last - 1) &&
                            (shares_step(first + half_crowd) || shares_step(first - half_crowd));
    division.items[column + before / most + item] = {first, last, column, is_crowded ? 1U : 0U};
    if (!is_crowded) continue;
    const unsigned planes = division.tiling.planes;
    const unsigned from_middle = (division.plane_of(column, step) + planes / 2) % planes;
    atomicMax(&division.findings->last_crowded_plus_one, from_middle + 1);
    atomicMax(&division.findings->planes_from_first_crowded, planes - from_middle);
  }
}

/// The whole warp calls it.
__device__ inline void note_zones(const Division& division, unsigned column, uint2 points) {
  const auto zone_at = [&](unsigned point) {
    const unsigned plane = division.plane_of(column, division.step_at(column, point));
    return std::uint64_t{plane} * zones / division.tiling.planes;
  };
  Zones occupied = 0;
  if (points.x < points.y)
    occupied = (Zones{2} << zone_at(points.y - 1)) - (Zones{1} << zone_at(points.x));
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    occupied |= __shfl_xor_sync(whole_warp, occupied, distance);
  if (threadIdx.x % warp_size == 0 && occupied != 0)
    atomicOr(&division.findings->occupied, occupied);
}

/// A thread takes each column, but the whole warp shares one that has many items. Those are often
/// neighbours, so a warp's columns lie far apart.
__device__ inline void divide_columns(const Division& division, unsigned block) {
  constexpr unsigned many_items = 32;
  const unsigned warps = division.blocks() * (plain_block / warp_size);
  const unsigned column =
      threadIdx.x % warp_size * warps + (block * plain_block + threadIdx.x) / warp_size;
  const uint2 points = division.points_of(column);
  if (division.policy.finds_footprint) note_zones(division, column, points);
  // In a column that may hold a crowd, each item takes a chain of waits for memory.
  const unsigned most_items = min(many_items, division.policy.safe_terms / 2);
  const bool is_long = points.y - points.x > most_items * division.policy.item_points;
  if (column < division.columns && !is_long) make_items(division, column, points, 0, 1);
  for (unsigned lanes = __ballot_sync(whole_warp, is_long); lanes != 0; lanes &= lanes - 1) {
    const int lane = __ffs(static_cast<int>(lanes)) - 1;
    make_items(division, __shfl_sync(whole_warp, column, lane),
               {__shfl_sync(whole_warp, points.x, lane), __shfl_sync(whole_warp, points.y, lane)},
               threadIdx.x % warp_size, warp_size);
  }
}

}  // namespace nufft::cuda
