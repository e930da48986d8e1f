#pragma once

// What the kernels that sort points notice on the way, for the host to read when they are done.

#include "cuda/placement.cuh"
#include "cuda/work_items.cuh"

namespace nufft::cuda {

/// Of a sample of neighbouring points.
struct alignas(8) NeighbourSample {
  unsigned compared;
  unsigned different;

  /// Atomic additions to one cache line take turns, so it makes only one.
  __device__ void add(unsigned more_compared, unsigned more_different) {
    using Both = unsigned long long;
    atomicAdd(reinterpret_cast<Both*>(this), Both{more_different} << 32U | more_compared);
  }

  [[nodiscard]] double share() const {
    return static_cast<double>(std::max(different, 1U)) / std::max({compared, different, 1U});
  }
};

struct alignas(16) Findings {
  PlaneFindings planes;
  unsigned unusable;
  unsigned rules_out_stack;  ///< See `Spreader::rules_out_stack`.
  unsigned tickets;
  unsigned buckets;       ///< Of the bucket sort; 0 where it has given up.
  NeighbourSample jumps;  ///< In the caller's order: points far from the one before.
  NeighbourSample runs;   ///< In the caller's order: points with another key than the one before.
  NeighbourSample steps;  ///< In sorted order: points that start a step.

  [[nodiscard]] __host__ __device__ bool is_scattered() const {
    return jumps.different > jumps.compared / 4;
  }
};

/// The whole warp calls it.
__device__ inline void add_to_sample(NeighbourSample& sample, bool has_point, bool differs) {
  const bool is_first = threadIdx.x % warp_size == 0;
  const int compared = __popc(__ballot_sync(whole_warp, has_point && !is_first));
  const int different = __popc(__ballot_sync(whole_warp, has_point && !is_first && differs));
  if (is_first) sample.add(compared, different);
}

/// A whole warp calls it, for points in 3D.
__device__ inline void note_partitions(const Placement& placement, Findings* findings) {
  // The golden ratio keeps the sample out of step with the readouts.
  const unsigned index = __umulhi(threadIdx.x * 0x9E3779B1U, placement.total);
  bool misses_all = true;
#pragma unroll
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const CoordinateMap& map = placement.maps[axis];
    const double place = (coordinate_of(placement.points, index, axis) - map.origin) *
                         map.cycles_per_unit.high * placement.modes[axis];
    misses_all &= __any_sync(whole_warp, fabs(place - rint(place)) > wide_miss ? 1 : 0) != 0;
  }
  if (threadIdx.x % warp_size == 0) findings->rules_out_stack = misses_all ? 1 : 0;
}

/// The whole warp calls it.
template <typename Real, int Dimensions>
__device__ void note_jumps(const Placed<Real, Dimensions>& placed, bool has_point,
                           Findings* findings) {
  constexpr int near = Dimensions == 1 ? 1024 : 16;
  bool jumps = false;
  for (const std::int64_t cell : placed.cells) {
    const std::int64_t distance = cell - __shfl_up_sync(whole_warp, cell, 1);
    jumps = jumps || distance > near || distance < -near;
  }
  add_to_sample(findings->jumps, has_point, jumps);
  add_to_sample(findings->runs, has_point, placed.key != __shfl_up_sync(whole_warp, placed.key, 1));
}

}  // namespace nufft::cuda
