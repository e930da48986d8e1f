// Backprojection onto terrain or a list of pixels in single precision.
//
// A block of threads takes a square of 32 x 32 pixels through a block of pulses, and a thread keeps
// eight pixels in registers. Ranges come from a LocalQuadratic for each pulse, so that double
// precision is needed once for each pixel and once for each pulse, and not for each pair. A square
// whose pixels lie too far apart for that, or for shared memory, is left to `backproject_squares`.
// So is one that only some of the pulses saw.

#pragma once

#include "cuda/sar/backproject_pixels.cuh"
#include "fields/sar/library/local_quadratic.hpp"

namespace nufft::cuda {

inline constexpr int terrain_threads = 128;

/// The pixels of one thread, which lie four rows apart.
struct TerrainPixels {
  static constexpr int size = PixelSquares::edge * PixelSquares::edge / terrain_threads;
  int2 place;
  unsigned valid = 0;  ///< A bit for each that is not skipped, and that some of the pulses saw.
  bool see_all = true;
  LocalPixel locals[size];

  [[nodiscard]] __device__ std::int64_t index_of(const PixelSquares& squares, int pixel) const {
    return squares.index_of(blockIdx.x, place.x, place.y + 4 * pixel);
  }

  __device__ Bounds survey(const Pixels& pixels, const PixelSquares& squares, Dwell pulses) {
    Bounds box;
#pragma unroll 1
    for (int pixel = 0; pixel < size; ++pixel) {
      const std::int64_t index = index_of(squares, pixel);
      Vector3 offset;
      if (index < 0 || !pixels.dwell_of(index).meets(pulses) || !pixels.locate(index, offset))
        continue;
      valid |= 1U << pixel;
      see_all = see_all && pixels.dwell_of(index).covers(pulses);
      box.include(offset);
    }
    return box;
  }

  /// Returns the largest depth. Pixels that are not valid go to the middle.
  __device__ __forceinline__ double enter(const Pixels& pixels, const PixelSquares& squares,
                                          const LocalFrame& frame) {
    double deepest = 0;
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      Vector3 offset = frame.middle;
      if ((valid >> pixel & 1U) != 0) pixels.locate(index_of(squares, pixel), offset);
      const double depth = frame.depth_of(offset);
      locals[pixel] = frame.place(offset, depth);
      deepest = fmax(deepest, fabs(depth));
    }
    return deepest;
  }
};

/// `zero` is for `StagedCells::origin`.
template <int Terms>
__global__ void __launch_bounds__(terrain_threads, 4)
    backproject_terrain(const __grid_constant__ PixelJob<float> job, PixelSquares squares,
                        float zero) {
  using Stage = StagedCells<Terms, 960, terrain_threads>;  // With the rest, just under 48 KiB.
  __shared__ LocalQuadratic quadratics[max_block_pulses];
  __shared__ Stage stages[2];
  const int pulses = job.own_pulses();
  const Pulse* own = job.pulses + job.first_pulse();
  const Antenna* reference = reference_pulse(own, pulses).antennas;

  TerrainPixels pixels{place_of_lane(is_range_along_rows(job.pixels, squares, reference->offset))};
  pixels.place.x += threadIdx.x / 32 * 8;
  const Bounds box =
      bounds_of_block<terrain_threads>(pixels.survey(job.pixels, squares, indices_of(own, pulses)));
  if (threadIdx.x == 0) job.own_declined() = false;
  if (box.is_empty()) return;
  const LocalFrame frame{reference,    job.pixels.antenna_count, job.table.scale,
                         box.middle(), length(box.half()),       6.283185307179586};
  const double deepest = combine_over_block<terrain_threads>(
      pixels.enter(job.pixels, squares, frame),
      [](double left, double right) { return fmax(left, right); });
  bool serves = pixels.see_all;
#pragma unroll 1
  for (int pulse = threadIdx.x; pulse < pulses; pulse += terrain_threads) {
    const double error = frame.expand(own[pulse], deepest, quadratics[pulse]);
    serves =
        serves && error <= job.pixels.local_error && quadratics[pulse].reach < Stage::capacity / 2;
  }
  if (__syncthreads_and(serves) == 0) {
    if (threadIdx.x == 0) job.own_declined() = true;
    return;
  }

  const float cells_per_radian = frame.cells_per_phase();
  const int cells = job.table.cells;
  const Slot<float>* table = job.table.of_pulse(job.first_pulse());
  const auto start_fetching = [&](int pulse) {
    const int middle = quadratics[pulse].middle_cell;
    const int reach = quadratics[pulse].reach;
    stages[pulse % 2].start_fetching(table, cells, middle, -min(reach, middle),
                                     min(reach, cells - 1 - middle));
  };
  Pair<float> sums[TerrainPixels::size] = {};
  start_fetching(0);
  for (int pulse = 0; pulse < pulses; ++pulse) {
    const LocalQuadratic quadratic = quadratics[pulse];
    __pipeline_wait_prior(0);
    __syncthreads();
    table += cells * Stage::planes;
    if (pulse + 1 < pulses) start_fetching(pulse + 1);
    const unsigned origin = stages[pulse % 2].origin(zero);
#pragma unroll
    for (int pixel = 0; pixel < TerrainPixels::size; ++pixel) {
      const LocalPixel& local = pixels.locals[pixel];
      const float radians = quadratic.phase_at(local);
      add_rotated(sums[pixel],
                  Stage::evaluate(origin, quadratic.cell_at(local, radians, cells_per_radian)),
                  __cosf(radians), __sinf(radians));
    }
  }
#pragma unroll
  for (int pixel = 0; pixel < TerrainPixels::size; ++pixel) {
    if ((pixels.valid >> pixel & 1U) != 0) job.add(pixels.index_of(squares, pixel), sums[pixel]);
  }
}

}  // namespace nufft::cuda
