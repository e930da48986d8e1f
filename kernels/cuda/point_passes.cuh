#pragma once

// The passes over the points before and after their indices are sorted, as one block's share.

#include "cuda/cache.hpp"
#include "cuda/findings.cuh"

namespace nufft::cuda {

inline constexpr int points_per_thread = 4;

/// About so many blocks compare their points with those of the lanes before.
inline constexpr unsigned sampling_blocks = 64;

/// For a pass in which each thread takes `Turns` points.
template <int Turns = points_per_thread>
__host__ __device__ unsigned point_blocks(const Placement& placement) {
  return divide_up<unsigned>(placement.total, Turns * plain_block);
}

/// An odd stride keeps out of step with the points of a lattice.
__device__ inline bool takes_sample(unsigned block, unsigned blocks) {
  return block % (blocks / sampling_blocks | 1) == 0;
}

/// The whole warp calls it, for a point of each lane.
template <typename Real, int Dimensions>
__device__ __forceinline__ void sample_order(const Placement& placement, std::int64_t wanted,
                                             Findings* findings) {
  const unsigned index[1] = {static_cast<unsigned>(min(wanted, std::int64_t{placement.total} - 1))};
  Coordinates<Dimensions> point[1];
  read_points(placement, index, point);
  note_jumps(place_point<Real>(placement, index[0], point[0]), wanted == index[0], findings);
}

/// Calls `use(index, has_point, key)`, from whole warps.
template <typename Real, int Dimensions, typename Use>
__device__ __forceinline__ void find_keys(const Placement& placement, unsigned block,
                                          Findings* findings, Use use) {
  unsigned own[points_per_thread];
  for (int turn = 0; turn < points_per_thread; ++turn)
    own[turn] =
        min(index_in_turn<points_per_thread>(turn, block), std::int64_t{placement.total} - 1);
  Coordinates<Dimensions> points[points_per_thread];
  read_points(placement, own, points);
#pragma unroll
  for (int turn = 0; turn < points_per_thread; ++turn) {
    const bool has_point = own[turn] == index_in_turn<points_per_thread>(turn, block);
    const auto placed = place_point<Real>(placement, own[turn], points[turn]);
    use(own[turn], has_point, placed.key);
    if (!placed.usable) atomicOr(&findings->unusable, 1);
    if (turn == 0 && takes_sample(block, point_blocks(placement)))
      note_jumps(placed, has_point, findings);
  }
}

template <int Turns = points_per_thread>
__host__ __device__ unsigned record_blocks(const Placement& placement, const Division& division) {
  return division.blocks() + 1 + point_blocks<Turns>(placement);
}

/// Locates the points again, in sorted order, and writes their words. The first blocks make the
/// items instead, and one looks at the partitions. They then wait for memory beside the others'
/// work.
template <typename Real, int Dimensions, int Turns>
__device__ __forceinline__ void write_records(const Placement& placement, const Division& division,
                                              const SortedArrays<Real>& sorted, unsigned block,
                                              Findings* findings) {
  if (block < division.blocks()) return divide_columns(division, block);
  if (block == division.blocks()) {
    if (Dimensions == 3 && threadIdx.x < warp_size) note_partitions(placement, findings);
    return;
  }
  block -= division.blocks() + 1;
  const auto place_in = [&](int turn) { return index_in_turn<Turns>(turn, block); };
  // Streaming the rest leaves the cache to the coordinates, which are read at random.
  unsigned own[Turns];
  for (int turn = 0; turn < Turns; ++turn)
    own[turn] =
        load_streaming(sorted.places + min(place_in(turn), std::int64_t{placement.total} - 1));
  Coordinates<Dimensions> points[Turns];
  read_points(placement, own, points);
#pragma unroll
  for (int turn = 0; turn < Turns; ++turn) {
    const bool has_point = place_in(turn) < placement.total;
    const auto placed = place_point<Real>(placement, own[turn], points[turn]);
    if (sorted.keeps_places && has_point && threadIdx.x % warp_size == 0)
      stop_keeping(sorted.places + place_in(turn));
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      if (has_point && (axis < 2 || !placement.tiling.is_packed()))
        store_streaming(sorted.words_of(axis) + place_in(turn), placed.words[axis]);
    }
    if (Dimensions > 1 && turn == 0 && division.policy.samples_steps() &&
        takes_sample(block, point_blocks<Turns>(placement))) {
      add_to_sample(findings->steps, has_point,
                    placed.key != __shfl_up_sync(whole_warp, placed.key, 1));
    }
  }
}

/// A thread takes `Turns` points: only one where they are scattered, which is then the quickest.
template <typename Real, int Dimensions, int Turns>
static __global__ void __launch_bounds__(plain_block)
    make_words(const __grid_constant__ Placement placement,
               const __grid_constant__ Division division, const SortedArrays<Real> sorted,
               Findings* findings) {
  write_records<Real, Dimensions, Turns>(placement, division, sorted, blockIdx.x, findings);
}

}  // namespace nufft::cuda
