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

/// `Cells` is a `TileCells` or a `HalfCells`.
template <typename Cells, typename Real>
__device__ __forceinline__ void interpolate_item(const Sweep<Real>& sweep, const Assignment& work,
                                                 typename Cells::Table& table,
                                                 const Pair<Real>* grids, Pair<Real>* values) {
  using Table = typename Cells::Table;
  static_assert(Cells::shares == 1 || Cells::vectors == 1);
  __shared__ Pair<Real> results[Cells::shares * Cells::vectors][result_pitch];
  __shared__ unsigned places[chunk_points];

  const Tiling& tiling = sweep.records.tiling;
  const WorkItem& item = work.item;
  const int vectors = sweep.template vectors_of<Cells::vectors>(work);
  Cells cells(tiling, work.column, grids + work.grid_number(tiling) * tiling.grid_cells, vectors);
  const auto lane = static_cast<int>(threadIdx.x % warp_size);
  const auto request = [&](unsigned first) {
    const unsigned point = min(first + lane, item.end - 1);
    if (Table::is_last_warp())
      __pipeline_memcpy_async(&places[lane], sweep.records.places + point, sizeof(unsigned));
    table.request(sweep.records, point);
  };
  request(item.begin);
  values += work.value_offset;
  sweep.records.prefetch_pages(values, item);
  for (unsigned base = item.begin; base < item.end;) {
    const auto words = table.receive(sweep.records);
    const unsigned place = Table::is_last_warp() ? places[lane] : 0;
    const int lane_step = Table::step_of(words);
    int count = static_cast<int>(min(item.end - base, unsigned{chunk_points}));
    if (Cells::group_points > 2 && base + chunk_points < item.end) {
      // Points that would not fill the last group wait for the next chunk.
      const int last_step = __shfl_sync(whole_warp, lane_step, chunk_points - 1);
      count -=
          __popc(__ballot_sync(whole_warp, lane_step == last_step)) & (Cells::group_points - 1);
    }
    if (base + count < item.end) request(base + count);
    table.stage(sweep.windows, sweep.has_one_window, words);

    Table::synchronise();

    for (int first = 0; first < count;) {
      const Run run = find_run(lane_step, first, count);
      cells.move_to(run.step);
      cells.read(table, first, run.end, results);
      first = run.end;
    }
    Table::synchronise();
#pragma unroll
    for (int vector = 0; vector < Cells::vectors; ++vector) {
      if (!Table::is_last_warp() || lane >= count || vector >= vectors) continue;
      Pair<Real> total = results[vector][lane];
      for (int other = 1; other < Cells::shares; ++other) total = total + results[other][lane];
      values[vector * sweep.records.points + place] = total;
    }
    base += count;
  }
}

template <typename Cells, typename Real>
__global__ void __launch_bounds__(Cells::Table::threads, Cells::blocks)
    interpolate_tiles(const __grid_constant__ Sweep<Real> sweep,
                      const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  if constexpr (Cells::can_run) {
    using Table = typename Cells::Table;
    __shared__ typename Table::Storage storage;
    Table table(storage, sweep.records.tiling.width);
    sweep.template for_each_assignment<Table::dimensions, Table::shape.warps()>(
        [&](const Assignment& work) {
          interpolate_item<Cells>(sweep, work, table, grids, values);
        });
  } else {
    __trap();
  }
}

template <typename Cells, typename Real>
void launch_interpolation(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values) {
  SweepLaunch<Real> own = launch.in_groups(Cells::vectors);
  own.shared_bytes = Cells::shared_bytes;
  const auto kernel = interpolate_tiles<Cells, Real>;
  if (launch.policy.tall_tiles) allow_shared_bytes(kernel, own.shared_bytes);
  own.resident(kernel, Cells::Table::threads, Cells::blocks, grids, values);
}

template <typename Real, bool Tensor>
void interpolate_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values) {
  with_tile<Real, Tensor, Tensor && sizeof(Real) == 8 ? 2 : 3>(
      launch.sweep.records.tiling, [&](auto dimensions, auto capacity, auto tall) {
        launch_interpolation<TileCells<Real, dimensions, capacity, Tensor, tall>>(launch, grids,
                                                                                  values);
      });
}

}  // namespace nufft::cuda
