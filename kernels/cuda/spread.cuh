#pragma once

// Spreading with a tile of the grid in registers, in one to three dimensions.
//
// A block takes a work item: sorted points of one column of the grid. It sweeps its tile along that
// column, and adds each point's window to the tile. A plane that no later point reaches is added to
// the grid, with one atomic addition for each cell. Sums in registers need no atomics, which are
// slow in shared memory. plan/gpu_tiling.hpp describes tiles, columns and steps.

#include "cuda/gridding.cuh"
#include "cuda/spread_item.cuh"
#include "cuda/tile_sums.cuh"
#include "cuda/value_reader.cuh"

namespace nufft::cuda {

/// `Sums` is a `TileSums` or a `HalfSums`.
template <typename Sums, typename Real>
__device__ __forceinline__ void spread_tile(const Sweep<Real>& sweep, const Assignment& work,
                                            typename Sums::Table& table, const Pair<Real>* values,
                                            const GridSums<Real>& grids) {
  using Table = typename Sums::Table;
  const Tiling& tiling = sweep.records.tiling;
  const WorkItem& item = work.item;
  const int vectors = sweep.template vectors_of<Sums::vectors>(work);
  const Destination destination = grids.destination(tiling, work, min(Sums::vector(), vectors - 1));
  // Groups are never summed in fixed point, since that is only for bits that must repeat.
  const int exponent = Sums::vectors == 1 ? grids.exponent(work.vector) : 0;
  Sums sums(tiling, work.column);
  const unsigned lane = threadIdx.x % warp_size;
  table.request(sweep.records, min(item.begin + lane, item.end - 1));
  if (spreads_from_pages(Table::dimensions))
    sweep.records.prefetch_pages(sweep.records.paged_copy, item);
  const bool reads_values = Table::is_last_warp();
  constexpr bool may_interleave = sizeof(Real) == 4 && Table::dimensions == 2;
  ValueReader<Real, Sums::vectors, Sums::finds_origins> reader(
      sweep.records, values + work.value_offset, vectors, item,
      may_interleave ? work.first_weight : 0);
  if (reads_values) reader.start();

  const auto stage = [&](unsigned base, auto rescale) {
    const auto words = table.receive(sweep.records);
    if (base + chunk_points < item.end)
      table.request(sweep.records, min(base + chunk_points + lane, item.end - 1));
    Table::synchronise();
    table.stage(sweep.windows, sweep.has_one_window, words);
    if (reads_values) {
      Pair<Real> own[Sums::vectors];
      reader.take(base, own);
      own[0] = grids.scaled(own[0], exponent);
      sums.stage(table, own, rescale);
    }
    const int lane_step = Table::step_of(words);
    Table::synchronise();
    return lane_step;
  };
  spread_item(
      item, grids.safe_terms, sums, stage,
      [&](int first, Run run) { sums.add(table, first, run.end); },
      [&](int step) { sums.advance(tiling, step, grids, destination); });
}

template <typename Sums, typename Real>
__global__ void __launch_bounds__(Sums::Table::threads, Sums::blocks)
    spread_tiles(const __grid_constant__ Sweep<Real> sweep, const Pair<Real>* values,
                 const __grid_constant__ GridSums<Real> grids) {
  if constexpr (Sums::can_run) {
    using Table = typename Sums::Table;
    __shared__ typename Table::Storage storage;
    Table table(storage, sweep.records.tiling.width);
    sweep.template for_each_assignment<Table::dimensions, Table::shape.warps()>(
        [&](const Assignment& work) { spread_tile<Sums>(sweep, work, table, values, grids); });
  } else {
    __trap();
  }
}

template <typename Sums, typename Real>
void launch_spreading(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                      const GridSums<Real>& grids) {
  launch.in_groups(Sums::vectors)
      .resident(spread_tiles<Sums, Real>, Sums::Table::threads, Sums::blocks, values, grids);
}

template <typename Real, bool Tensor>
void spread_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                     const GridSums<Real>& grids) {
  with_tile<Real, Tensor, 1>(
      launch.sweep.records.tiling, [&](auto dimensions, auto capacity, auto tall) {
        launch_spreading<TileSums<Real, dimensions, capacity, Tensor, tall>>(launch, values, grids);
      });
}

}  // namespace nufft::cuda
