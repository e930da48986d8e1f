// Interpolation in 2D, with a thread to each point. A block first copies the rows that its points
// touch, a patch of the grid, to shared memory. For a batch it copies the patches of as many
// vectors as fit, and each point's window then serves them all.

#include <cuda_pipeline_primitives.h>

#include "cuda/gridding.cuh"

namespace nufft::cuda {
namespace {

constexpr int most_patch_threads = 256;
constexpr int patch_columns = 16;

/// With this pitch the cells of a bin, row after row, fall in consecutive banks.
template <typename Real>
__host__ __device__ constexpr int patch_pitch(int width) {
  return patch_columns + bin_cells(patch_columns, width) % (64 / static_cast<int>(sizeof(Real)));
}

template <typename Real, int Width>
__device__ __forceinline__ Pair<Real> apply_window(const Pair<Real>* corner,
                                                   const Real (&along)[Width],
                                                   const Real (&across)[Width]) {
  Pair<Real> sum{};
#pragma unroll
  for (int row = 0; row < Width; ++row) {
    const Pair<Real>* const cells = corner + row * patch_pitch<Real>(Width);
    Pair<Real> line = cells[0] * across[0];
#pragma unroll
    for (int tap = 1; tap < Width; ++tap) add_scaled(line, cells[tap], across[tap]);
    add_scaled(sum, line, along[row]);
  }
  return sum;
}

template <typename Real, int Width>
__global__ void __launch_bounds__(most_patch_threads)
    interpolate_patches(const __grid_constant__ Sweep<Real> sweep,
                        const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  constexpr int pitch = patch_pitch<Real>(Width);
  constexpr int room_rows = max_slab_planes + Width - 1;
  __shared__ alignas(16) Pair<Real> patches[room_rows][pitch];

  const PointRecords<Real>& records = sweep.records;
  const Tiling& tiling = records.tiling;
  const Assignment work = sweep.template own_assignment<2>();
  if (work.item.begin >= work.item.end) return;
  // Points are in order of their steps at least.
  constexpr int step_planes = tile_shape(2, Width).step_planes;
  const int first_row =
      cell_of_word<Real>(records.words[0][work.item.begin]) / step_planes * step_planes;
  const int rows =
      cell_of_word<Real>(records.words[0][work.item.end - 1]) / step_planes * step_planes +
      step_planes + Width - 1 - first_row;
  for (unsigned point = work.item.begin + threadIdx.x; point < work.item.end; point += blockDim.x) {
    prefetch(records.words[0] + point);
    prefetch(records.words[1] + point);
    prefetch(records.places + point);
  }

  constexpr int thread_cells = 16 / sizeof(Pair<Real>);
  constexpr int row_threads = patch_columns / thread_cells;
  const int x = static_cast<int>(threadIdx.x) % row_threads * thread_cells;
  const Pair<Real>* column =
      grids + work.grid_number(tiling) * tiling.grid_cells + (work.column.x + x) % tiling.cells_x;
  values += work.value_offset;
  records.prefetch_pages(values, work.item);
  for (int left = sweep.vectors_of(work); left > 0;) {
    int vectors = 0;
    for (; vectors < left && (vectors + 1) * rows <= room_rows; ++vectors) {
      for (int row = static_cast<int>(threadIdx.x) / row_threads; row < rows;
           row += static_cast<int>(blockDim.x) / row_threads) {
        const auto plane = wrap_once<unsigned>(
            static_cast<unsigned>(work.column.plane) + first_row + row, tiling.planes, 1);
        __pipeline_memcpy_async(&patches[vectors * rows + row][x],
                                column + plane * tiling.plane_pitch, 16);
      }
      column += tiling.partitions * tiling.grid_cells;
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    for (unsigned point = work.item.begin + threadIdx.x; point < work.item.end;
         point += blockDim.x) {
      const Bits<Real> slow = load_streaming(records.words[0] + point);
      const Bits<Real> fast = load_streaming(records.words[1] + point);
      Pair<Real>* result = values + load_streaming(records.places + point);
      Real along[Width];
      Real across[Width];
      evaluate_window(sweep.windows[0], window_offset<Real>(slow), along);
      evaluate_window(sweep.windows[1], window_offset<Real>(fast), across);
      const Pair<Real>* corner =
          &patches[cell_of_word<Real>(slow) - first_row][cell_of_word<Real>(fast)];
#pragma unroll 1
      for (int vector = 0; vector < vectors; ++vector) {
        *result = apply_window(corner, along, across);
        corner += rows * pitch;
        result += records.points;
      }
    }
    values += vectors * records.points;
    left -= vectors;
    if (left > 0) __syncthreads();
  }
}

}  // namespace

template <typename Real>
void interpolate_by_patches(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                            Pair<Real>* values) {
  with_constant<min_width, std::min(max_width<Real>, max_patch_width)>(
      launch.sweep.records.tiling.width, [&](auto width) {
        launch.in_groups(launch.policy.shared_vectors)(interpolate_patches<Real, width>,
                                                       most_patch_threads, grids, values);
      });
}

template void interpolate_by_patches(const SweepLaunch<float>&, const Pair<float>*, Pair<float>*);
template void interpolate_by_patches(const SweepLaunch<double>&, const Pair<double>*,
                                     Pair<double>*);

}  // namespace nufft::cuda
