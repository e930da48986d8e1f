#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/sar/backproject_pixels.cuh"

namespace nufft::cuda {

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
