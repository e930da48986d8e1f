#pragma once

#include "cuda/gridding.cuh"
#include "cuda/tile_cells.cuh"

#ifndef LAB_SPARE2
#define LAB_SPARE2 80
#endif
namespace nufft::cuda {

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__device__ __forceinline__ void interpolate_item(const Sweep<Real>& sweep, const WorkItem& item,
                                                 const Pair<Real>* grids, Pair<Real>* values) {
  using Cells = TileCells<Real, Dimensions, Capacity, arithmetic_for<Real, Capacity, Tensor>>;
  using Table = typename Cells::Table;
  constexpr int warps = Table::shape.warps();
  __shared__ typename Table::Storage storage;
  __shared__ Pair<Real> other_results[warps > 1 ? warps - 1 : 1][batch_points];

  const Tiling& tiling = sweep.records.tiling;
  const Column column(tiling, item.column);
  Cells cells(tiling, column, grids + sweep.grid(column) * tiling.grid_cells);
  const int warp = cells.thread.warp;
  const int lane = cells.thread.lane;
  Table table(storage, tiling.width, warp, lane);
  auto words = table.load(sweep.records, min(item.begin + lane, item.end - 1));
  values += sweep.value_offset(column);
  Table::synchronise();

  for (unsigned base = item.begin; base < item.end;) {
    const int lane_step = Table::step_of(words);
    int count = static_cast<int>(min(item.end - base, unsigned{batch_points}));
    if (Tensor && base + batch_points < item.end) {
      // Points that would not fill the last group wait for the next batch.
      const int last_step = __shfl_sync(whole_warp, lane_step, batch_points - 1);
      count -=
          __popc(__ballot_sync(whole_warp, lane_step == last_step)) & (Cells::group_points - 1);
    }
    table.stage(sweep.windows, words);
    words = table.load(sweep.records, min(base + count + lane, item.end - 1));
    const bool writes = warp == warps - 1 && lane < count;
    const unsigned place = writes ? __ldcs(sweep.records.places + base + lane) : 0;
    Table::synchronise();

    for (int first = 0; first < count;) {
      const Run run = find_run(lane_step, first, count);
      cells.move_to(run.step);
      cells.read(table, first, run.end, warp == 0 ? table.values() : other_results[warp - 1]);
      first = run.end;
    }
    Table::synchronise();
    if (writes) {
      Pair<Real> total = table.values()[lane];
      for (int other = 1; other < warps; ++other) total = total + other_results[other - 1][lane];
      values[place] = total;
    }
    base += count;
  }
}

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__global__ void __launch_bounds__(tile_shape(Dimensions, Capacity).warps() * warp_size,
                                  resident_blocks(tile_shape(Dimensions, Capacity),
                                                  Tensor ? 8 : sizeof(Real),
                                                  Dimensions == 3 ? LAB_SPARE2 - 8
                                                                  : LAB_SPARE2 - (sizeof(Real) == 4 ? 32 : 0)))
    interpolate_tiles(const __grid_constant__ Sweep<Real> sweep,
                      const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  if constexpr (compiling_for_hopper || !Tensor) {
    const WorkItem item = sweep.records.items[blockIdx.x];
    if (item.begin < item.end)
      interpolate_item<Real, Dimensions, Capacity, Tensor>(sweep, item, grids, values);
  } else {
    __trap();
  }
}

template <typename Real, bool Tensor>
void interpolate_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values) {
  with_capacity<Real, Tensor ? 2 : 3>(
      launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
        launch(interpolate_tiles<Real, dimensions, capacity, Tensor>,
               tile_shape(dimensions, capacity).warps() * warp_size, grids, values);
      });
}

}  // namespace nufft::cuda
