// What the kernels that add a block of pulses to pixels share.
//
// Each pixel needs its range cell's coefficients for every pulse, and fetching them is what bounds
// these kernels. A 16-byte load from shared memory serves a quarter of a warp per cycle, provided
// that its eight lanes stay within eight cells. So those lanes take a patch of 4 x 2 pixels, and a
// table keeps each plane of 16-byte slots apart from the others.

#pragma once

#include <cuda_pipeline_primitives.h>

#include <cub/block/block_reduce.cuh>

#include "cuda/complex.cuh"
#include "fields/sar/library/kernels.hpp"

namespace nufft::cuda {

inline constexpr int projection_threads = 256;
static_assert(max_block_pulses <= projection_threads, "each thread prepares one pulse");

/// Slice `blockIdx.y` of the pulses is added to image `blockIdx.y`.
template <typename Real>
struct PixelJob {
  RangeTable<Real> table;
  Pixels pixels;
  const Pulse* pulses;
  int pulse_count;
  int slice_pulses;
  Pair<Real>* images;
  /// [slices, squares]: whether `backproject_terrain` has left a square to `backproject_squares`.
  /// Null where it does not run.
  bool* declined = nullptr;

  [[nodiscard]] __device__ bool& own_declined() const {
    return declined[std::int64_t{blockIdx.y} * gridDim.x + blockIdx.x];
  }
  [[nodiscard]] __device__ int first_pulse() const {
    return pixels.first_pulse_of(blockIdx.x) + blockIdx.y * slice_pulses;
  }
  [[nodiscard]] __device__ int own_pulses() const {
    return min(slice_pulses, pulse_count - static_cast<int>(blockIdx.y) * slice_pulses);
  }
  /// Only one thread adds to a pixel. An atomic addition spares it the wait for a load.
  __device__ void add(std::int64_t index, Pair<Real> sum) const {
    if (index < 0) return;
    Pair<Real>& pixel = images[blockIdx.y * pixels.count + index];
    atomicAdd(&pixel.real, sum.real);
    atomicAdd(&pixel.imaginary, sum.imaginary);
  }
};

/// A lane's place in its warp's 8 x 4 pixels. The patches lie across the direction of range.
__device__ inline int2 place_of_lane(bool range_along_rows) {
  const int lane = threadIdx.x % 32;
  if (range_along_rows) return {lane / 8 * 2 + lane % 2, lane / 2 % 4};
  return {lane / 16 * 4 + lane % 4, lane / 4 % 4};
}

/// Whether range changes more along the rows of this block's square than down its columns.
__device__ inline bool is_range_along_rows(const Pixels& pixels, const PixelSquares& squares,
                                           const Vector3& look) {
  const auto depth = [&](int column, int row) {
    const std::int64_t index = squares.index_of(blockIdx.x, column, row);
    Vector3 offset;
    if (index >= 0) pixels.locate(index, offset);
    return dot(look, offset);
  };
  const double corner = depth(0, 0);
  return fabs(depth(1, 0) - corner) > fabs(depth(0, 1) - corner);
}

/// Combines a value from each of the block's threads, and gives the result to all of them.
template <int Threads, typename Value, typename Combine>
__device__ Value combine_over_block(Value value, Combine combine) {
  using BlockReduce = cub::BlockReduce<Value, Threads>;
  __shared__ typename BlockReduce::TempStorage storage;
  __shared__ cub::Uninitialized<Value> result;
  const Value total = BlockReduce(storage).Reduce(value, combine);
  if (threadIdx.x == 0) result.Alias() = total;
  __syncthreads();
  return result.Alias();
}

template <int Threads>
__device__ Bounds bounds_of_block(const Bounds& own) {
  return combine_over_block<Threads>(own, [](Bounds left, const Bounds& right) {
    left.include(right);
    return left;
  });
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

/// The cells that a block of threads reaches in one pulse, about a middle cell.
template <int Terms, int Slots = staged_slots, int Threads = projection_threads>
struct StagedCells {
  static constexpr int planes = (Terms + 1) / 2;
  static constexpr int capacity = Slots / planes;
  Slot<float> slots[planes][capacity];

  /// `count` cells, from one in a table whose planes lie `pitch` apart, to `first_slot` on.
  __device__ void start_fetching(const Slot<float>* first, int pitch, int first_slot, int count) {
#pragma unroll 1
    for (int cell = static_cast<int>(threadIdx.x); cell < count; cell += Threads) {
#pragma unroll
      for (int plane = 0; plane < planes; ++plane) {
        __pipeline_memcpy_async(&slots[plane][first_slot + cell],
                                first + static_cast<unsigned>(plane * pitch + cell),
                                sizeof(Slot<float>));
      }
    }
    __pipeline_commit();
  }

  /// What `evaluate` counts addresses from. The constant that `round_off` takes away is folded in,
  /// and hidden from the compiler, which would otherwise spend an addition on it for every load.
  /// Where the assembler still sees through that, `zero` can be one that it does not know.
  [[nodiscard]] __device__ unsigned origin(float zero = 0) const {
    unsigned address = __cvta_generic_to_shared(&slots[0][capacity / 2]) - shifted(zero);
    asm("" : "+r"(address));
    return address;
  }

  static __device__ unsigned shifted(float place) {
    return __float_as_uint(place + 0x1.8p23F) * unsigned{sizeof(Slot<float>)};
  }

  static __device__ Pair<float> evaluate(unsigned origin, float place) {
    const auto* cell = static_cast<Slot<float>*>(__cvta_shared_to_generic(origin + shifted(place)));
    const float offset = round_off(place).rest;
    Pair<float> value;
    descend<2 - Terms % 2, true>(value, cell[(planes - 1) * capacity], offset);
#pragma unroll
    for (int plane = planes - 2; plane >= 0; --plane) {
      descend<2, false>(value, cell[plane * capacity], offset);
    }
    return value;
  }
};

}  // namespace nufft::cuda
