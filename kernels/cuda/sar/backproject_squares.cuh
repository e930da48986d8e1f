// Backprojection onto any pixels, in either precision, with every range in double.
//
// A block of threads takes a square of 32 x 32 pixels through a block of pulses, and a thread keeps
// four pixels in registers. Where the square's pixels lie close together, the cells that they reach
// in the next pulse are on their way to shared memory while this one is added. Otherwise they are
// read from the table in global memory.

#pragma once

#include "cuda/sar/backproject_pixels.cuh"

namespace nufft::cuda {

/// exp(2 pi i turns)
template <typename Real>
__device__ __forceinline__ Pair<Real> carrier_at(double turns) {
  if constexpr (sizeof(Real) == 4) {
    const float radians = static_cast<float>(round_off(turns).rest) * 6.2831853F;
    return {__cosf(radians), __sinf(radians)};
  } else {
    const Phasor rotation = phasor(turns);
    return {rotation.cosine, rotation.sine};
  }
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

/// The pixels that one thread of `backproject_squares` carries through the pulses.
template <typename Real>
struct PixelGroup {
  static constexpr int size = PixelSquares::edge * PixelSquares::edge / projection_threads;
  Vector3 offsets[size];
  double half_squares[size];
  Pair<Real> sums[size];
  unsigned valid;  ///< A bit for each that is not skipped, and that some of the pulses saw.
  bool sees_all;   ///< Whether every pulse saw all of those.
  int2 place;

  [[nodiscard]] __device__ std::int64_t index_of(const PixelSquares& squares, int pixel) const {
    return squares.index_of(blockIdx.x, place.x, place.y + 4 * pixel);
  }
  [[nodiscard]] __device__ bool is_valid(int pixel) const { return (valid >> pixel & 1U) != 0; }

  /// Finds this thread's pixels, and the box around the whole block's. Those that are not valid
  /// move to its middle. Returns false if the block has no others.
  __device__ __forceinline__ bool locate(const PixelJob<Real>& job, const PixelSquares& squares,
                                         Box& box) {
    const Pulse* own = job.pulses + job.first_pulse();
    const Dwell pulses = indices_of(own, job.own_pulses());
    place = place_of_lane(
        is_range_along_rows(job.pixels, squares, own[job.own_pulses() / 2].antennas[0].offset));
    place.x += threadIdx.x / 32 % 4 * 8;
    place.y += threadIdx.x / 128 * 16;
    sees_all = true;
    Bounds bounds;
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      const std::int64_t index = index_of(squares, pixel);
      if (index < 0 || !job.pixels.dwell_of(index).meets(pulses) ||
          !job.pixels.locate(index, offsets[pixel]))
        continue;
      valid |= 1U << pixel;
      sees_all = sees_all && job.pixels.dwell_of(index).covers(pulses);
      bounds.include(offsets[pixel]);
    }
    bounds = bounds_of_block<projection_threads>(bounds);
    if (bounds.is_empty()) return false;
    box = {bounds.middle(), bounds.half()};
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      if (!is_valid(pixel)) offsets[pixel] = box.middle;
      half_squares[pixel] = dot(offsets[pixel], offsets[pixel]) / 2;
    }
    return true;
  }

  /// A bit for each pixel that a pulse saw.
  [[nodiscard]] __device__ __forceinline__ unsigned seen_by(const PixelJob<Real>& job,
                                                            const PixelSquares& squares,
                                                            int pulse) const {
    if (sees_all) return valid;
    unsigned seen = 0;
#pragma unroll 1
    for (int pixel = 0; pixel < size; ++pixel) {
      if (is_valid(pixel) &&
          job.pixels.dwell[index_of(squares, pixel)].holds(job.pulses[pulse].index))
        seen |= 1U << pixel;
    }
    return seen;
  }

  /// Each pixel's cell, its offset within that, and the phase of its carrier.
  __device__ __forceinline__ void find_cells(const PixelJob<Real>& job, const Antenna* antennas,
                                             std::int32_t (&cells)[size], Real (&rests)[size],
                                             double (&turns)[size]) const {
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
    const RangeScale& scale = job.table.scale;
    const double factor = job.pixels.antenna_count == 2 ? 1 : 2;
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      const auto [cell, rest] =
          round_off(fma(ranges[pixel], factor * scale.cells_per_metre, scale.centre_cell));
      cells[pixel] = cell;
      rests[pixel] = static_cast<Real>(rest);
      turns[pixel] = ranges[pixel] * (factor * scale.turns_per_metre);
    }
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

  /// It has no branch for each pixel, so that their chains of arithmetic overlap.
  __device__ __forceinline__ void add_pulse(const PixelJob<Real>& job, int pulse, unsigned seen,
                                            const Antenna* antennas, CellWindow window,
                                            const Slot<Real>* stage) {
    const RangeTable<Real>& table = job.table;
    std::int32_t cells[size];
    Real rests[size];
    double turns[size];
    Pair<Real> values[size];
    find_cells(job, antennas, cells, rests, turns);
    if (window.count != 0) {
      evaluate(stage - window.first, window.count, table.planes(), cells, rests, values);
    } else {
      evaluate(table.of_pulse(pulse), table.cells, table.planes(), cells, rests, values);
    }
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      const Pair<Real> carrier = carrier_at<Real>(turns[pixel]);
      add_rotated(sums[pixel], (seen >> pixel & 1U) != 0 ? values[pixel] : Pair<Real>{},
                  carrier.real, carrier.imaginary);
    }
  }
};

/// The antennas of a block of pulses, and the cells that a box reaches in each, in shared memory.
struct SharedPulses {
  cub::Uninitialized<Antenna[max_block_pulses][2]> antenna_storage;
  CellWindow windows[max_block_pulses + 1];

  [[nodiscard]] __device__ Antenna* antennas(int pulse) { return antenna_storage.Alias()[pulse]; }

  template <typename Real>
  __device__ void fill(const PixelJob<Real>& job, const Box& box) {
    const int pulse = threadIdx.x;
    if (pulse < job.own_pulses()) {
      antennas(pulse)[0] = job.pulses[job.first_pulse() + pulse].antennas[0];
      antennas(pulse)[1] = job.pulses[job.first_pulse() + pulse].antennas[1];
      windows[pulse] = CellWindow::of(box, antennas(pulse), job.pixels.antenna_count, job.table);
    }
    if (pulse == 0) windows[job.own_pulses()] = {};
    __syncthreads();
  }
};

template <typename Real, bool HasDwell>
__global__ void __launch_bounds__(projection_threads, 2)
    backproject_squares(const __grid_constant__ PixelJob<Real> job, PixelSquares squares) {
  __shared__ SharedPulses shared;
  __shared__ Slot<Real> stages[2][CellWindow::capacity];
  if (job.declined != nullptr && !job.own_declined()) return;
  PixelGroup<Real> group{};
  Box box;
  if (!group.locate(job, squares, box)) return;
  shared.fill(job, box);

  const int first_pulse = job.first_pulse();
  shared.windows[0].start_fetching(stages[0], job.table, first_pulse);
  for (int own = 0, count = job.own_pulses(); own < count; ++own) {
    const int pulse = first_pulse + own;
    const CellWindow window = shared.windows[own];
    const CellWindow next = shared.windows[own + 1];
    if (window.count != 0 || next.count != 0) {
      __pipeline_wait_prior(0);
      __syncthreads();
      next.start_fetching(stages[(own + 1) % 2], job.table, pulse + 1);
    }
    group.add_pulse(job, pulse, HasDwell ? group.seen_by(job, squares, pulse) : ~0U,
                    shared.antennas(own), window, stages[own % 2]);
  }
#pragma unroll
  for (int pixel = 0; pixel < group.size; ++pixel) {
    if (group.is_valid(pixel)) job.add(group.index_of(squares, pixel), group.sums[pixel]);
  }
}

}  // namespace nufft::cuda
