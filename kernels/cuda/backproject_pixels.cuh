#pragma once

// The two kernels that add a block of pulses to pixels. Both are bound by the fetching of
// coefficients: a 16-byte load serves a quarter of a warp per cycle, provided that its eight lanes
// stay within eight cells. So those lanes take a patch of 4 x 2 pixels, and planes are stored
// apart.

#include <cuda_pipeline_primitives.h>

#include "backend/backproject.hpp"
#include "cuda/complex.cuh"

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

/// The cells that a tile reaches in one pulse, with its `middle_cell` in the middle.
template <int Terms>
struct StagedCells {
  static constexpr int planes = (Terms + 1) / 2;
  static constexpr int capacity = staged_slots / planes;
  Slot<float> slots[planes][capacity];

  __device__ void start_fetching(const Slot<float>* table, int cells, const TilePolynomial& tile) {
    const int reach = tile.reach;
    table += tile.middle_cell;
#pragma unroll 1
    for (int cell = static_cast<int>(threadIdx.x) - reach; cell <= reach;
         cell += projection_threads) {
#pragma unroll
      for (int plane = 0; plane < planes; ++plane) {
        __pipeline_memcpy_async(&slots[plane][capacity / 2 + cell], table + (plane * cells + cell),
                                sizeof(Slot<float>));
      }
    }
    __pipeline_commit();
  }

  /// What `evaluate` counts addresses from. The constant that `round_off` takes away is folded in,
  /// and hidden from the compiler, which would otherwise spend an addition on it for every load.
  [[nodiscard]] __device__ unsigned origin() const {
    unsigned address = __cvta_generic_to_shared(&slots[0][capacity / 2]) - shifted(0);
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

/// A block takes one tile of a flat grid, and a thread one PixelLine of it.
template <int Terms>
__global__ void __launch_bounds__(projection_threads, 3)
    project_tiles(const __grid_constant__ Projection<float> job, float radians_per_cell) {
  constexpr TileShape tile = tile_shape(true);
  constexpr int line_pixels = tile.rows / tile.row_stride;
  __shared__ TilePolynomial polynomials[max_block_pulses];
  __shared__ StagedCells<Terms> stages[2];

  std::int64_t column, row;
  job.pixels.tile_middle(tile, blockIdx.x, column, row);
  const int pulses = job.own_pulses();
  if (threadIdx.x < pulses) {
    polynomials[threadIdx.x] =
        expand_range(job.pulses[job.first_pulse() + threadIdx.x].antennas, job.pixels.sides,
                     job.pixels.on_grid(column, row), job.pixels.step_x, job.pixels.step_y,
                     job.table.scale, tile);
  }
  __syncthreads();
  const TilePolynomial& typical = polynomials[pulses / 2];
  int2 place = place_of_lane(fabsf(typical.cell_i) > fabsf(typical.cell_j));
  place.x += threadIdx.x / 32 * 8 - tile.columns / 2;

  Pair<float> sums[line_pixels] = {};
  const Slot<float>* table = job.table.of_pulse(job.first_pulse());
  stages[0].start_fetching(table, job.table.cells, polynomials[0]);
  for (int pulse = 0; pulse < pulses; ++pulse) {
    const PixelLine line = line_through(polynomials[pulse], static_cast<float>(place.x),
                                        static_cast<float>(place.y), 6.2831853F, radians_per_cell);
    __pipeline_wait_prior(0);
    __syncthreads();
    table += job.table.cells * StagedCells<Terms>::planes;
    if (pulse + 1 < pulses) {
      stages[(pulse + 1) % 2].start_fetching(table, job.table.cells, polynomials[pulse + 1]);
    }
    const unsigned origin = stages[pulse % 2].origin();
#pragma unroll
    for (int pixel = 0; pixel < line_pixels; ++pixel) {
      const auto along = static_cast<float>(pixel * tile.row_stride - tile.rows / 2);
      const float radians = line.phase.at(along);
      add_rotated(sums[pixel], StagedCells<Terms>::evaluate(origin, line.cell.at(along)),
                  __cosf(radians), __sinf(radians));
    }
  }

  row += place.y - tile.rows / 2;
#pragma unroll
  for (int pixel = 0; pixel < line_pixels; ++pixel) {
    job.add(job.pixels.index_of(column + place.x, row + pixel * tile.row_stride), sums[pixel]);
  }
}

__device__ __forceinline__ void add_with_carrier(Pair<float>& sum, Pair<float> value,
                                                 double turns) {
  const float radians = static_cast<float>(round_off(turns).rest) * 6.2831853F;
  add_rotated(sum, value, __cosf(radians), __sinf(radians));
}

__device__ __forceinline__ void add_with_carrier(Pair<double>& sum, Pair<double> value,
                                                 double turns) {
  const Phasor rotation = phasor(turns);
  add_rotated(sum, value, rotation.cosine, rotation.sine);
}

/// The pixels that one thread of `project_squares` carries through the pulses.
template <typename Real>
struct PixelGroup {
  static constexpr int size = PixelSquares::edge * PixelSquares::edge / projection_threads;
  Vector3 offsets[size];
  double half_squares[size];
  Pair<Real> sums[size];

  __device__ __forceinline__ void add_pulse(const Antenna* antennas, int sides,
                                            const Slot<Real>* slots,
                                            const RangeTable<Real>& table) {
    double ranges[size];
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      ranges[pixel] = half_range_change(antennas[0], offsets[pixel], half_squares[pixel]);
    }
    if (sides == 2) {
#pragma unroll
      for (int pixel = 0; pixel < size; ++pixel) {
        ranges[pixel] += half_range_change(antennas[1], offsets[pixel], half_squares[pixel]);
      }
    }
    const double factor = sides == 2 ? 1 : 2;

    std::int32_t cells[size];
    Real rests[size];
    Pair<Real> values[size];
    slots += (table.planes() - 1) * table.cells;
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      const auto [cell, rest] = round_off(
          fma(ranges[pixel], factor * table.scale.cells_per_metre, table.scale.centre_cell));
      cells[pixel] = cell;
      rests[pixel] = static_cast<Real>(rest);
      descend<Slot<Real>::terms, true>(values[pixel], slots[cell], rests[pixel]);
    }
#pragma unroll 2
    for (int plane = table.planes() - 1; plane > 0; --plane) {
      slots -= table.cells;
#pragma unroll
      for (int pixel = 0; pixel < size; ++pixel) {
        descend<Slot<Real>::terms, false>(values[pixel], slots[cells[pixel]], rests[pixel]);
      }
    }
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      add_with_carrier(sums[pixel], values[pixel],
                       ranges[pixel] * (factor * table.scale.turns_per_metre));
    }
  }
};

/// A block takes one square of any pixels. Ranges are exact, and the table is read through L1.
template <typename Real>
__global__ void __launch_bounds__(projection_threads, 2)
    project_squares(const __grid_constant__ Projection<Real> job, PixelSquares squares) {
  __shared__ Antenna antennas[max_block_pulses][2];
  const int pulses = job.own_pulses();
  if (threadIdx.x < pulses) {
    antennas[threadIdx.x][0] = job.pulses[job.first_pulse() + threadIdx.x].antennas[0];
    antennas[threadIdx.x][1] = job.pulses[job.first_pulse() + threadIdx.x].antennas[1];
  }
  __syncthreads();
  const Vector3 look = antennas[pulses / 2][0].offset;
  int2 place = place_of_lane(fabs(look.x * job.pixels.step_x) > fabs(look.y * job.pixels.step_y));
  place.x += threadIdx.x / 32 % 4 * 8;
  place.y += threadIdx.x / 128 * 16;

  PixelGroup<Real> group{};
  unsigned valid = 0;
#pragma unroll
  for (int pixel = 0; pixel < group.size; ++pixel) {
    const std::int64_t index = squares.index_of(blockIdx.x, place.x, place.y + 4 * pixel);
    if (index >= 0 && job.pixels.locate(index, group.offsets[pixel])) valid |= 1U << pixel;
    group.half_squares[pixel] = dot(group.offsets[pixel], group.offsets[pixel]) / 2;
  }
  if (valid == 0) return;
  for (int pulse = 0; pulse < pulses; ++pulse) {
    group.add_pulse(antennas[pulse], job.pixels.sides,
                    job.table.of_pulse(job.first_pulse() + pulse), job.table);
  }
#pragma unroll
  for (int pixel = 0; pixel < group.size; ++pixel) {
    if ((valid >> pixel & 1U) == 0) continue;
    job.add(squares.index_of(blockIdx.x, place.x, place.y + 4 * pixel), group.sums[pixel]);
  }
}

}  // namespace nufft::cuda
