#pragma once

// Interpolation with a tile of the grid in registers: the sweep of spread.cuh, in reverse.
//
// A block moves its tile along a column of the grid, and loads each plane once. Every point of a
// step is then the product of its window with the whole tile. That multiplies by many zeros, but
// reads no memory, so it is the quickest way where points are dense. Each warp holds a part of the
// tile, and the last warp adds their parts up.

#include "cuda/gridding.cuh"
#include "cuda/tile_cells.cuh"

namespace nufft::cuda {

template <typename Real, int Dimensions, int Capacity, Arithmetic Kind>
__device__ __forceinline__ void interpolate_item(const Sweep<Real>& sweep, const Assignment& work,
                                                 TapTable<Real, Dimensions, Capacity>& table,
                                                 const Pair<Real>* grids, Pair<Real>* values) {
  using Cells = TileCells<Real, Dimensions, Capacity, Kind>;
  using Table = typename Cells::Table;
  constexpr int warps = Table::shape.warps();
  __shared__ Pair<Real> other_results[warps > 1 ? warps - 1 : 1][chunk_points];
  __shared__ unsigned places[chunk_points];
  __shared__ alignas(16) typename Cells::Arrivals arrivals;

  const Tiling& tiling = sweep.records.tiling;
  const WorkItem& item = work.item;
  Cells cells(tiling, work.column, grids + work.grid_number(tiling) * tiling.grid_cells, arrivals);
  const int warp = cells.thread.warp;
  const int lane = cells.thread.lane;
  const auto request = [&](unsigned first) {
    const unsigned point = min(first + lane, item.end - 1);
    if (warp == warps - 1)
      __pipeline_memcpy_async(&places[lane], sweep.records.places + point, sizeof(unsigned));
    table.request(sweep.records, point);
  };
  request(item.begin);
  if (Dimensions < 3) sweep.records.prefetch_pages(values + work.value_offset, item);
  for (unsigned base = item.begin; base < item.end;) {
    const auto words = table.receive();
    const unsigned place = warp == warps - 1 ? places[lane] : 0;
    const int lane_step = Table::step_of(words);
    int count = static_cast<int>(min(item.end - base, unsigned{chunk_points}));
    if (Kind != Arithmetic::portable && base + chunk_points < item.end) {
      // Points that would not fill the last group wait for the next chunk.
      const int last_step = __shfl_sync(whole_warp, lane_step, chunk_points - 1);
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

template <typename Real, int Dimensions, int Capacity, Arithmetic Kind>
__global__ void __launch_bounds__(tile_shape(Dimensions, Capacity).warps() * warp_size,
                                  resident_blocks(tile_shape(Dimensions, Capacity),
                                                  Kind == Arithmetic::split_tensor ||
                                                          Kind == Arithmetic::double_tensor
                                                      ? 8
                                                      : sizeof(Real),
                                                  Kind == Arithmetic::split_tensor    ? 40
                                                  : Kind == Arithmetic::coarse_tensor ? 48
                                                  : Dimensions == 3                   ? 72
                                                                                      : 64))
    interpolate_tiles(const __grid_constant__ Sweep<Real> sweep,
                      const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  if constexpr (has_tensor_cores || Kind == Arithmetic::portable) {
    using Table = TapTable<Real, Dimensions, Capacity>;
    __shared__ typename Table::Storage storage;
    Table table(storage, sweep.records.tiling.width);
    sweep.template for_each_assignment<Table::shape.warps()>([&](const Assignment& work) {
      interpolate_item<Real, Dimensions, Capacity, Kind>(sweep, work, table, grids, values);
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
        constexpr int axes = decltype(dimensions)::value;
        constexpr int widest = decltype(capacity)::value;
        with_arithmetic<Real, axes, widest, Tensor>(launch.policy, [&](auto kind) {
          launch.resident(interpolate_tiles<Real, axes, widest, kind>,
                          tile_shape(axes, widest).warps() * warp_size, grids, values);
        });
      });
}

}  // namespace nufft::cuda
