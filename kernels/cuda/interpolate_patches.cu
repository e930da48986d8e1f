// Interpolation in 2D, with a thread to each point. A block first copies the rows that its points
// touch, a patch of the grid, to shared memory. For a batch it copies the patches of as many
// vectors as fit, and each point's window then serves them all.

#include <cuda_pipeline_primitives.h>

#include "cuda/gridding.cuh"
#include "cuda/patch_windows.cuh"

namespace nufft::cuda {
namespace {

template <typename Real>
struct PatchPoint {
  Bits<Real> slow;
  Bits<Real> fast;
  unsigned place;
};

template <typename Real, int Width, typename Window>
__global__ void __launch_bounds__(Window::threads, Window::blocks)
    interpolate_patches(const __grid_constant__ Sweep<Real> sweep,
                        const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  __shared__ alignas(128) Pair<Real> patches[Window::patch_cells];

  const PointRecords<Real>& records = sweep.records;
  const Tiling& tiling = records.tiling;
  const Assignment work = sweep.template own_assignment<2>();
  const WorkItem& item = work.item;
  if (item.begin >= item.end) return;
  // Points are in order of their steps at least.
  constexpr int step_planes = tile_shape(2, Width).step_planes;
  const int first_row =
      cell_of_word<Real>(records.words[0][item.begin]) / step_planes * step_planes;
  const int rows = cell_of_word<Real>(records.words[0][item.end - 1]) / step_planes * step_planes +
                   step_planes + Width - 1 - first_row;
  constexpr int sector_points = 32 / sizeof(Real);
#pragma unroll 1
  for (unsigned point = item.begin + Window::threads + threadIdx.x * sector_points;
       point < item.end; point += Window::threads * sector_points) {
    prefetch(records.words[0] + point);
    prefetch(records.words[1] + point);
    prefetch(records.places + point);
  }
  const auto read = [&](unsigned point) {
    return point >= item.end ? PatchPoint<Real>{}
                             : PatchPoint<Real>{load_streaming(records.words[0] + point),
                                                load_streaming(records.words[1] + point),
                                                load_streaming(records.places + point)};
  };

  constexpr int thread_cells = 16 / sizeof(Pair<Real>);
  constexpr int row_threads = patch_columns / thread_cells;
  const int x = static_cast<int>(threadIdx.x) % row_threads * thread_cells;
  const Pair<Real>* column =
      grids + work.grid_number(tiling) * tiling.grid_cells + place_in_row(tiling, work.column, x);
  values += work.value_offset;
  records.prefetch_pages(values, item);
  for (int left = sweep.vectors_of(work); left > 0;) {
    PatchPoint<Real> next = read(item.begin + threadIdx.x);
    int vectors = 0;
    for (; vectors < left && (vectors + 1) * rows <= patch_rows(Width); ++vectors) {
      Pair<Real>* const target =
          patches + vectors * rows * Window::pitch + Window::place_of_column(x);
#pragma unroll 1
      for (int row = static_cast<int>(threadIdx.x) / row_threads; row < rows;
           row += Window::threads / row_threads) {
        __pipeline_memcpy_async(
            target + row * Window::pitch,
            column +
                plane_start(tiling, static_cast<unsigned>(work.column.plane) + first_row + row),
            16);
      }
      column += tiling.partitions * tiling.grid_cells;
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

#pragma unroll 1
    for (unsigned point = item.begin + threadIdx.x; point < item.end; point += Window::threads) {
      const auto [slow, fast, place] = next;
      next = read(point + Window::threads);
      Real along[Width];
      Real across[Width];
      evaluate_window(sweep.windows[0], window_offset<Real>(slow), along);
      evaluate_window(sweep.windows[1], window_offset<Real>(fast), across);
      Window window(patches, cell_of_word<Real>(slow) - first_row, cell_of_word<Real>(fast), along,
                    across);
      Pair<Real>* result = values + place;
#pragma unroll 1
      for (int later = vectors - 1;; --later) {
        *result = window.apply();
        if (later == 0) break;
        window.move_down(rows);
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
  const SweepLaunch<Real> grouped = launch.in_groups(launch.policy.shared_vectors);
  with_constant<min_width, std::min(max_width<Real>, max_patch_width)>(
      launch.sweep.records.tiling.width, [&](auto width) {
        if constexpr (sizeof(Real) == 4) {
          if (launch.policy.rotates_windows)
            return grouped(interpolate_patches<Real, width, RotatedWindow<width>>,
                           RotatedWindow<width>::threads, grids, values);
        }
        grouped(interpolate_patches<Real, width, PlainWindow<Real, width>>,
                PlainWindow<Real, width>::threads, grids, values);
      });
}

template void interpolate_by_patches(const SweepLaunch<float>&, const Pair<float>*, Pair<float>*);
template void interpolate_by_patches(const SweepLaunch<double>&, const Pair<double>*,
                                     Pair<double>*);

}  // namespace nufft::cuda
