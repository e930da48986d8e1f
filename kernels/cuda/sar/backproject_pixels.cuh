#pragma once

// What the two kernels that add a block of pulses to pixels share. Both are bound by the fetching
// of coefficients: a 16-byte load serves a quarter of a warp per cycle, provided that its eight
// lanes stay within eight cells. So those lanes take a patch of 4 x 2 pixels, and planes are stored
// apart.

#include "cuda/complex.cuh"
#include "fields/sar/library/kernels.hpp"

namespace nufft::cuda {

inline constexpr int projection_threads = 256;
static_assert(max_block_pulses <= projection_threads, "each thread prepares one pulse");

/// Slice `blockIdx.y` of the pulses is added to image `blockIdx.y`.
template <typename Real>
struct Projection {
  RangeTable<Real> table;
  Pixels pixels;
  const Pulse* pulses;
  int pulse_count;
  int slice_pulses;
  Pair<Real>* images;

  [[nodiscard]] __device__ int first_pulse() const { return blockIdx.y * slice_pulses; }
  [[nodiscard]] __device__ int own_pulses() const {
    return min(slice_pulses, pulse_count - first_pulse());
  }
  __device__ void add(std::int64_t index, Pair<Real> sum) const {
    if (index < 0) return;
    Pair<Real>& pixel = images[blockIdx.y * pixels.count + index];
    pixel = pixel + sum;
  }
};

/// A lane's place in its warp's 8 x 4 pixels. The patches lie across the direction of range.
__device__ inline int2 place_of_lane(bool range_along_rows) {
  const int lane = threadIdx.x % 32;
  if (range_along_rows) return {lane / 8 * 2 + lane % 2, lane / 2 % 4};
  return {lane / 16 * 4 + lane % 4, lane / 4 % 4};
}

template <typename Real>
__device__ __forceinline__ void add_rotated(Pair<Real>& sum, Pair<Real> value, Real cosine,
                                            Real sine) {
  sum.real = fma(value.real, cosine, fma(-value.imaginary, sine, sum.real));
  sum.imaginary = fma(value.real, sine, fma(value.imaginary, cosine, sum.imaginary));
}

/// Goes on with Horner's scheme through the lowest `Terms` terms of a slot.
template <int Terms, bool IsFirst, typename Real>
__device__ __forceinline__ void descend(Pair<Real>& value, const Slot<Real> slot, Real offset) {
#pragma unroll
  for (int term = Terms - 1; term >= 0; --term) {
    Pair<Real> next{slot.part[2 * term], slot.part[2 * term + 1]};
    if (!IsFirst || term < Terms - 1) add_scaled(next, value, offset);
    value = next;
  }
}

}  // namespace nufft::cuda
