#pragma once

#include "cuda/gridding.cuh"
#include "cuda/tile_cells.cuh"

namespace nufft::cuda {

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__device__ __forceinline__ void interpolate_item(const Sweep<Real>& sweep, const Assignment& work,
                                                 TapTable<Real, Dimensions, Capacity>& table,
                                                 const Pair<Real>* grids, Pair<Real>* values) {
  using Cells =
      TileCells<Real, Dimensions, Capacity, arithmetic_for<Real, Dimensions, Capacity, Tensor>>;
  using Table = typename Cells::Table;
  constexpr int warps = Table::shape.warps();
  __shared__ Pair<Real> other_results[warps > 1 ? warps - 1 : 1][batch_points];
  __shared__ unsigned places[batch_points];
  __shared__ alignas(16) typename Cells::Arrivals arrivals;

  const Tiling& tiling = sweep.records.tiling;
  const WorkItem& item = work.item;
  Cells cells(tiling, work.column, grids + work.grid * tiling.grid_cells, arrivals);
  const int warp = cells.thread.warp;
  const int lane = cells.thread.lane;
  const auto request = [&](unsigned first) {
    const unsigned point = min(first + lane, item.end - 1);
    if (warp == warps - 1)
      __pipeline_memcpy_async(&places[lane], sweep.records.places + point, sizeof(unsigned));
    table.request(sweep.records, point);
  };
  request(item.begin);
  for (unsigned base = item.begin; base < item.end;) {
    const auto words = table.receive();
    const unsigned place = warp == warps - 1 ? places[lane] : 0;
    const int lane_step = Table::step_of(words);
    int count = static_cast<int>(min(item.end - base, unsigned{batch_points}));
    if (Tensor && base + batch_points < item.end) {
      // Points that would not fill the last group wait for the next batch.
      const int last_step = __shfl_sync(whole_warp, lane_step, batch_points - 1);
      count -=
          __popc(__ballot_sync(whole_warp, lane_step == last_step)) & (Cells::group_points - 1);
    }
    if (base + count < item.end) request(base + count);
    table.stage(sweep.windows, words);

    Table::synchronise();

    for (int first = 0; first < count;) {
      const Run run = find_run(lane_step, first, count);
      cells.move_to(run.step);
      cells.read(table, first, run.end, warp == 0 ? table.values() : other_results[warp - 1]);
      first = run.end;
    }
    Table::synchronise();
    if (warp == warps - 1 && lane < count) {
      Pair<Real> total = table.values()[lane];
      for (int other = 1; other < warps; ++other) total = total + other_results[other - 1][lane];
      values[work.value_offset + place] = total;
    }
    base += count;
  }
}

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__global__ void __launch_bounds__(
    tile_shape(Dimensions, Capacity).warps() * warp_size,
    resident_blocks(tile_shape(Dimensions, Capacity), Tensor ? 8 : sizeof(Real),
                    arithmetic_for<Real, Dimensions, Capacity, Tensor> == Arithmetic::split_tensor
                        ? 40
                    : Dimensions == 3 ? 72
                                      : 64))
    interpolate_tiles(const __grid_constant__ Sweep<Real> sweep,
                      const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  if constexpr (compiling_for_hopper || !Tensor) {
    using Table = TapTable<Real, Dimensions, Capacity>;
    __shared__ typename Table::Storage storage;
    Table table(storage, sweep.records.tiling.width);
    sweep.template for_each_assignment<Table::shape.warps()>([&](const Assignment& work) {
      interpolate_item<Real, Dimensions, Capacity, Tensor>(sweep, work, table, grids, values);
    });
  } else {
    __trap();
  }
}

template <typename Real, bool Tensor>
void interpolate_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values) {
  with_capacity<Real, Tensor && sizeof(Real) == 8 ? 2 : 3>(
      launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
        launch.resident(interpolate_tiles<Real, dimensions, capacity, Tensor>,
                        tile_shape(dimensions, capacity).warps() * warp_size, grids, values);
      });
}

}  // namespace nufft::cuda
