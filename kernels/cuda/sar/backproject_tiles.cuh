// Backprojection onto a flat grid in single precision.
//
// A block of threads takes a tile of 64 x 64 pixels through a block of pulses, and a thread keeps
// the sums of 16 pixels of one column in registers. First each thread expands one pulse's range
// into a TilePolynomial, so that no pixel needs double precision. Then, while one pulse is added,
// the cells of the next are on their way to shared memory.

#pragma once

#include "cuda/sar/backproject_pixels.cuh"

namespace nufft::cuda {

/// A block takes one tile of a flat grid, and a thread one PixelLine of it.
template <int Terms>
__global__ void __launch_bounds__(projection_threads, 3)
    backproject_tiles(const __grid_constant__ PixelJob<float> job, float radians_per_cell) {
  constexpr PixelTile tile = pixel_tile(true);
  constexpr int line_pixels = tile.rows / tile.row_stride;
  __shared__ TilePolynomial polynomials[max_block_pulses];
  __shared__ StagedCells<Terms> stages[2];

  std::int64_t column, row;
  job.pixels.tile_middle(tile, blockIdx.x, column, row);
  const int pulses = job.own_pulses();
  if (threadIdx.x < pulses) {
    polynomials[threadIdx.x] =
        expand_range(job.pulses[job.first_pulse() + threadIdx.x].antennas, job.pixels.antenna_count,
                     job.pixels.on_grid(column, row), job.pixels.step_x, job.pixels.step_y,
                     job.table.scale, tile);
  }
  __syncthreads();
  const TilePolynomial& typical = polynomials[pulses / 2];
  int2 place = place_of_lane(fabsf(typical.cell_i) > fabsf(typical.cell_j));
  place.x += threadIdx.x / 32 * 8 - tile.columns / 2;

  Pair<float> sums[line_pixels] = {};
  const Slot<float>* table = job.table.of_pulse(job.first_pulse());
  const auto start_fetching = [&](int pulse) {
    const TilePolynomial& next = polynomials[pulse];
    stages[pulse % 2].start_fetching(table + (next.middle_cell - next.reach), job.table.cells,
                                     StagedCells<Terms>::capacity / 2 - next.reach,
                                     2 * next.reach + 1);
  };
  start_fetching(0);
  for (int pulse = 0; pulse < pulses; ++pulse) {
    const PixelLine line = line_through(polynomials[pulse], static_cast<float>(place.x),
                                        static_cast<float>(place.y), 6.2831853F, radians_per_cell);
    __pipeline_wait_prior(0);
    __syncthreads();
    table += job.table.cells * StagedCells<Terms>::planes;
    if (pulse + 1 < pulses) start_fetching(pulse + 1);
    const unsigned origin = stages[pulse % 2].origin();
#pragma unroll
    for (int pixel = 0; pixel < line_pixels; ++pixel) {
      const int from_middle = pixel * tile.row_stride - tile.rows / 2;
      const auto along = static_cast<float>(from_middle);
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

}  // namespace nufft::cuda
