// 2D interpolation in single precision. A block copies the rows that its points touch to shared
// memory, and a thread takes each point.

#include <cuda_pipeline_primitives.h>

#include "cuda/gridding.cuh"

namespace nufft::cuda {
namespace {

constexpr int patch_threads = 256;
constexpr int patch_columns = 16;

template <int Width>
__global__ void __launch_bounds__(patch_threads)
    interpolate_patches(const __grid_constant__ Sweep<float> sweep,
                        const Pair<float>* __restrict__ grids, Pair<float>* __restrict__ values) {
  // With this pitch the cells of a bin, row after row, fall in consecutive banks.
  constexpr int pitch = patch_columns + bin_cells(patch_columns, Width);
  __shared__ alignas(16) Pair<float> patch[max_slab_planes + Width - 1][pitch];

  const PointRecords<float>& records = sweep.records;
  const Tiling& tiling = records.tiling;
  const Assignment work = sweep.assignment(blockIdx.x);
  if (work.item.begin >= work.item.end) return;
  // Points are in order of their steps at least.
  constexpr int step_planes = tile_shape(2, Width).step_planes;
  const int first_row =
      cell_of_word<float>(records.words[0][work.item.begin]) / step_planes * step_planes;
  const int end_row =
      cell_of_word<float>(records.words[0][work.item.end - 1]) / step_planes * step_planes +
      step_planes + Width - 1;

  constexpr int row_threads = patch_columns / 2;
  const int x = static_cast<int>(threadIdx.x) % row_threads * 2;
  const Pair<float>* column =
      grids + work.grid * tiling.grid_cells + (work.column.x + x) % tiling.cells_x;
  for (int row = first_row + static_cast<int>(threadIdx.x) / row_threads; row < end_row;
       row += patch_threads / row_threads) {
    const auto plane =
        wrap_once<unsigned>(static_cast<unsigned>(work.column.plane) + row, tiling.planes, 1);
    __pipeline_memcpy_async(&patch[row][x], column + plane * tiling.plane_pitch, 16);
  }
  __pipeline_commit();
  for (unsigned point = work.item.begin + threadIdx.x; point < work.item.end;
       point += patch_threads) {
    prefetch(records.words[0] + point);
    prefetch(records.words[1] + point);
    prefetch(records.places + point);
  }
  __pipeline_wait_prior(0);
  __syncthreads();

  for (unsigned point = work.item.begin + threadIdx.x; point < work.item.end;
       point += patch_threads) {
    const unsigned slow = load_streaming(records.words[0] + point);
    const unsigned fast = load_streaming(records.words[1] + point);
    const unsigned place = load_streaming(records.places + point);
    float along[Width];
    float across[Width];
    evaluate_window(sweep.windows[0], window_offset<float>(slow), along);
    evaluate_window(sweep.windows[1], window_offset<float>(fast), across);
    const Pair<float>* corner = &patch[cell_of_word<float>(slow)][cell_of_word<float>(fast)];
    Pair<float> sum{};
#pragma unroll
    for (int row = 0; row < Width; ++row) {
      Pair<float> line{};
#pragma unroll
      for (int tap = 0; tap < Width; ++tap)
        add_scaled(line, corner[row * pitch + tap], across[tap]);
      add_scaled(sum, line, along[row]);
    }
    values[work.value_offset + place] = sum;
  }
}

}  // namespace

void interpolate_by_patches(const SweepLaunch<float>& launch, const Pair<float>* grids,
                            Pair<float>* values) {
  with_constant<min_width, max_width<float>>(launch.sweep.records.tiling.width, [&](auto width) {
    launch(interpolate_patches<width>, patch_threads, grids, values);
  });
}

}  // namespace nufft::cuda
