// Projection: adds each pixel to its range cell's coefficients in every pulse of a block. It is the
// transpose of `backproject_squares`, and deals out the pixels alike.
//
// Many pixels share a cell, so the additions are atomic. They are made in integers, whose sums do
// not depend on the order, and so the result repeats bit for bit. The sums in global memory have 64
// bits, scaled by the magnitude of the whole image, and are [pulses, parts of a cell, cells]. In
// single precision a square whose cells fit in shared memory first sums there in 32 bits, scaled by
// its own magnitude.

#pragma once

#include "cuda/launch.cuh"
#include "cuda/sar/backproject_squares.cuh"

namespace nufft::cuda {

/// The power of two that brings `magnitude` just under 2^bits.
__device__ inline double fixed_point_scale(double magnitude, int bits) {
  const bool is_usable = magnitude > 0 && isfinite(magnitude);
  return is_usable ? ldexp(1.0, min(bits - 1 - ilogb(magnitude), 1000)) : 1;
}

inline constexpr int table_sum_bits = 62;
inline constexpr int square_sum_bits = 30;

/// Calls `add(part, number)` for the real and imaginary part of `value` times each power of `rest`.
template <typename Real, typename Add>
__device__ __forceinline__ void for_each_power(Pair<Real> value, Real rest, int terms, Add add) {
#pragma unroll 2
  for (int term = 0; term < terms; ++term) {
    add(2 * term, value.real);
    add(2 * term + 1, value.imaginary);
    value = value * rest;
  }
}

/// `job.images` is the image to project.
template <typename Real>
__global__ void __launch_bounds__(projection_threads, 2)
    project_squares(const __grid_constant__ PixelJob<Real> job, PixelSquares squares,
                    const double* magnitude, unsigned long long* sums) {
  constexpr bool sums_square = sizeof(Real) == 4;
  constexpr int size = PixelGroup<Real>::size;
  __shared__ SharedPulses shared;
  __shared__ int square_sums[sums_square ? CellWindow::capacity * Slot<Real>::parts : 1];
  PixelGroup<Real> group{};
  Box box;
  if (!group.locate(job, squares, box)) return;
  double own_magnitude = 0;
#pragma unroll
  for (int pixel = 0; pixel < size; ++pixel) {
    if (group.is_valid(pixel)) group.sums[pixel] = job.images[group.index_of(squares, pixel)];
    own_magnitude += fabs(double{group.sums[pixel].real}) + fabs(group.sums[pixel].imaginary);
  }
  own_magnitude = combine_over_block<projection_threads>(
      own_magnitude, [](double left, double right) { return left + right; });
  if (own_magnitude == 0) return;
  const double square_scale = fixed_point_scale(own_magnitude, square_sum_bits);
  const double to_table = fixed_point_scale(*magnitude, table_sum_bits) / square_scale;
#pragma unroll
  for (Pair<Real>& value : group.sums) {
    value = {static_cast<Real>(value.real * square_scale),
             static_cast<Real>(value.imaginary * square_scale)};
  }
  for (int word = threadIdx.x; word < sizeof square_sums / sizeof(int); word += projection_threads)
    square_sums[word] = 0;
  shared.fill(job, box);

  const int first_pulse = job.first_pulse();
  const int terms = job.table.terms;
  const int table_cells = job.table.cells;
  for (int own = 0, count = job.own_pulses(); own < count; ++own) {
    const int pulse = first_pulse + own;
    const CellWindow window = sums_square ? shared.windows[own] : CellWindow{};
    const auto add_to_table = [&](int part, int cell, double number) {
      atomicAdd(sums + (std::int64_t{pulse} * 2 * terms + part) * table_cells + cell,
                static_cast<unsigned long long>(llrint(number * to_table)));
    };
    std::int32_t cells[size];
    Real rests[size];
    double turns[size];
    group.find_cells(job, shared.antennas(own), cells, rests, turns);
    const unsigned seen = group.seen_by(job, squares, pulse);
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      if ((seen >> pixel & 1U) == 0) continue;
      const Pair<Real> value = group.sums[pixel] * carrier_at<Real>(-turns[pixel]);
      if (window.count == 0) {
        for_each_power(value, rests[pixel], terms,
                       [&](int part, Real number) { add_to_table(part, cells[pixel], number); });
      } else {
        int* cell = square_sums + (cells[pixel] - window.first);
        for_each_power(value, rests[pixel], terms, [&](int part, Real number) {
          atomicAdd(cell + part * window.count, __float2int_rn(number));
        });
      }
    }
    if (window.count == 0) continue;
    __syncthreads();
    for (int part = threadIdx.x / 32; part < 2 * terms; part += projection_threads / 32) {
      for (int cell = threadIdx.x % 32; cell < window.count; cell += 32) {
        int& sum = square_sums[part * window.count + cell];
        if (sum != 0) add_to_table(part, window.first + cell, sum);
        sum = 0;
      }
    }
    __syncthreads();
  }
}

/// Turns those sums into the table of pulse `blockIdx.y`. An image that is not finite gives NaN.
template <typename Real>
__global__ void read_table_sums(const unsigned long long* sums, const double* magnitude,
                                RangeTable<Real> table) {
  const auto cell = static_cast<std::int32_t>(thread_index());
  if (cell >= table.cells) return;
  const double unit =
      isfinite(*magnitude) ? 1 / fixed_point_scale(*magnitude, table_sum_bits) : NAN;
  sums += std::int64_t{blockIdx.y} * 2 * table.terms * table.cells + cell;
  for (int plane = 0; plane < table.planes(); ++plane) {
    Slot<Real> slot{};
#pragma unroll
    for (int part = 0; part < Slot<Real>::parts; ++part) {
      const std::int64_t row = plane * Slot<Real>::parts + part;
      if (row >= 2 * table.terms) continue;
      slot.part[part] = static_cast<Real>(static_cast<long long>(sums[row * table.cells]) * unit);
    }
    table.at(blockIdx.y, cell, plane) = slot;
  }
}

}  // namespace nufft::cuda
