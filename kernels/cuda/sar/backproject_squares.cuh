#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/sar/backproject_pixels.cuh"

namespace nufft::cuda {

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

struct Box {
  Vector3 middle, half;
};

/// The cells of one pulse that a box reaches; none where they would not fit in shared memory.
struct CellWindow {
  static constexpr int capacity = 928;  ///< Slots: two of these fill what the antennas leave.
  int first, count;

  template <typename Real>
  static __device__ CellWindow of(const Box& box, const Antenna* antennas, int antenna_count,
                                  const RangeTable<Real>& table) {
    const double radius = length(box.half);
    double range = 0, reach = 0;
    for (int index = 0; index < antenna_count; ++index) {
      const Vector3 path = box.middle - antennas[index].offset;
      const double along = dot({fabs(path.x), fabs(path.y), fabs(path.z)}, box.half);
      range += 2 * half_range_change(antennas[index], box.middle, dot(box.middle, box.middle) / 2);
      reach += fmin(radius, (along + radius * radius / 2) / length(path));
    }
    const double cells = table.scale.cells_per_metre / antenna_count;
    const double first = fmax(floor((range - reach) * cells + table.scale.centre_cell), 0.0);
    const double end = fmin(ceil((range + reach) * cells + table.scale.centre_cell) + 1,
                            static_cast<double>(table.cells));
    const int count = static_cast<int>(end - first);
    return {static_cast<int>(first), count * table.planes() <= capacity ? count : 0};
  }

  /// Into [planes, count].
  template <typename Real>
  __device__ void start_fetching(Slot<Real>* stage, const RangeTable<Real>& table,
                                 int pulse) const {
    const Slot<Real>* slots = table.of_pulse(pulse) + first;
#pragma unroll 1
    for (int plane = threadIdx.x / 32; plane < table.planes(); plane += projection_threads / 32) {
#pragma unroll 1
      for (int cell = threadIdx.x % 32; cell < count; cell += 32) {
        __pipeline_memcpy_async(stage + (plane * count + cell),
                                slots + (plane * table.cells + cell), sizeof(Slot<Real>));
      }
    }
    __pipeline_commit();
  }
};

/// The pixels that one thread of `project_squares` carries through the pulses.
template <typename Real>
struct PixelGroup {
  static constexpr int size = PixelSquares::edge * PixelSquares::edge / projection_threads;
  Vector3 offsets[size];
  double half_squares[size];
  Pair<Real> sums[size];
  unsigned valid;  ///< A bit for each.

  /// Of the whole block's valid pixels, of which there must be one. The others move to its middle.
  __device__ __forceinline__ Box enclose() {
    constexpr int warps = projection_threads / 32;
    __shared__ double extents[6][warps];  // Towards +x, -x, +y...
#pragma unroll
    for (int face = 0; face < 6; ++face) {
      double extent = -INFINITY;
#pragma unroll
      for (int pixel = 0; pixel < size; ++pixel) {
        const Vector3& offset = offsets[pixel];
        const double coordinate = face < 2 ? offset.x : face < 4 ? offset.y : offset.z;
        if ((valid >> pixel & 1U) != 0)
          extent = fmax(extent, face % 2 == 0 ? coordinate : -coordinate);
      }
      for (int apart = 16; apart > 0; apart /= 2) {
        extent = fmax(extent, __shfl_xor_sync(~0U, extent, apart));
      }
      if (threadIdx.x % 32 == 0) extents[face][threadIdx.x / 32] = extent;
    }
    __syncthreads();
    const auto extent = [&](int face) {
      double most = extents[face][0];
      for (int warp = 1; warp < warps; ++warp) most = fmax(most, extents[face][warp]);
      return most / 2;
    };
    const Box box{{extent(0) - extent(1), extent(2) - extent(3), extent(4) - extent(5)},
                  {extent(0) + extent(1), extent(2) + extent(3), extent(4) + extent(5)}};
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      if ((valid >> pixel & 1U) == 0) offsets[pixel] = box.middle;
      half_squares[pixel] = dot(offsets[pixel], offsets[pixel]) / 2;
    }
    return box;
  }

  /// `slots` is where cell 0 of the first plane would be.
  static __device__ __forceinline__ void evaluate(const Slot<Real>* slots, int pitch, int planes,
                                                  const std::int32_t (&cells)[size],
                                                  const Real (&rests)[size],
                                                  Pair<Real> (&values)[size]) {
    slots += (planes - 1) * pitch;
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      descend<Slot<Real>::terms, true>(values[pixel], slots[cells[pixel]], rests[pixel]);
    }
#pragma unroll 1
    for (int plane = planes - 1; plane > 0; --plane) {
      slots -= pitch;
#pragma unroll
      for (int pixel = 0; pixel < size; ++pixel) {
        descend<Slot<Real>::terms, false>(values[pixel], slots[cells[pixel]], rests[pixel]);
      }
    }
  }

  __device__ __forceinline__ void add_pulse(const Projection<Real>& job, int pulse,
                                            const Antenna* antennas, CellWindow window,
                                            const Slot<Real>* stage) {
    const RangeTable<Real>& table = job.table;
    double ranges[size];
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      ranges[pixel] = half_range_change(antennas[0], offsets[pixel], half_squares[pixel]);
    }
    if (job.pixels.antenna_count == 2) {
#pragma unroll
      for (int pixel = 0; pixel < size; ++pixel) {
        ranges[pixel] += half_range_change(antennas[1], offsets[pixel], half_squares[pixel]);
      }
    }
    const double factor = job.pixels.antenna_count == 2 ? 1 : 2;

    std::int32_t cells[size];
    Real rests[size];
    Pair<Real> values[size];
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      const auto [cell, rest] = round_off(
          fma(ranges[pixel], factor * table.scale.cells_per_metre, table.scale.centre_cell));
      cells[pixel] = cell;
      rests[pixel] = static_cast<Real>(rest);
    }
    if (window.count != 0) {
      evaluate(stage - window.first, window.count, table.planes(), cells, rests, values);
    } else {
      evaluate(table.of_pulse(pulse), table.cells, table.planes(), cells, rests, values);
    }
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      add_with_carrier(sums[pixel], values[pixel],
                       ranges[pixel] * (factor * table.scale.turns_per_metre));
    }
  }
};

/// A block takes one square of any pixels, with exact ranges. Where they lie close together, the
/// cells of the next pulse are on their way to shared memory while this one is added.
template <typename Real>
__global__ void __launch_bounds__(projection_threads, 2)
    project_squares(const __grid_constant__ Projection<Real> job, PixelSquares squares) {
  // Shared memory cannot hold a type with default values.
  __shared__ uint4 antenna_words[max_block_pulses][2][sizeof(Antenna) / sizeof(uint4)];
  auto* const antennas = reinterpret_cast<Antenna(*)[2]>(antenna_words);
  __shared__ CellWindow windows[max_block_pulses + 1];
  __shared__ Slot<Real> stages[2][CellWindow::capacity];
  const int pulses = job.own_pulses();
  const Pulse* own = job.pulses + job.first_pulse();
  const Vector3 look = own[pulses / 2].antennas[0].offset;
  int2 place = place_of_lane(fabs(look.x * job.pixels.step_x) > fabs(look.y * job.pixels.step_y));
  place.x += threadIdx.x / 32 % 4 * 8;
  place.y += threadIdx.x / 128 * 16;

  PixelGroup<Real> group{};
#pragma unroll
  for (int pixel = 0; pixel < group.size; ++pixel) {
    const std::int64_t index = squares.index_of(blockIdx.x, place.x, place.y + 4 * pixel);
    if (index >= 0 && job.pixels.locate(index, group.offsets[pixel])) group.valid |= 1U << pixel;
  }
  if (__syncthreads_or(group.valid) == 0) return;
  const Box box = group.enclose();
  if (threadIdx.x < pulses) {
    antennas[threadIdx.x][0] = own[threadIdx.x].antennas[0];
    antennas[threadIdx.x][1] = own[threadIdx.x].antennas[1];
    windows[threadIdx.x] =
        CellWindow::of(box, antennas[threadIdx.x], job.pixels.antenna_count, job.table);
  }
  if (threadIdx.x == 0) windows[pulses] = {};
  __syncthreads();

  windows[0].start_fetching(stages[0], job.table, job.first_pulse());
  for (int pulse = 0; pulse < pulses; ++pulse) {
    const CellWindow window = windows[pulse];
    const CellWindow next = windows[pulse + 1];
    if (window.count != 0 || next.count != 0) {
      __pipeline_wait_prior(0);
      __syncthreads();
      next.start_fetching(stages[(pulse + 1) % 2], job.table, job.first_pulse() + pulse + 1);
    }
    group.add_pulse(job, job.first_pulse() + pulse, antennas[pulse], window, stages[pulse % 2]);
  }
#pragma unroll
  for (int pixel = 0; pixel < group.size; ++pixel) {
    if ((group.valid >> pixel & 1U) == 0) continue;
    job.add(squares.index_of(blockIdx.x, place.x, place.y + 4 * pixel), group.sums[pixel]);
  }
}

}  // namespace nufft::cuda
