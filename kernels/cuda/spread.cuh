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

namespace nufft::cuda {

/// Reads the values of a work item, each one chunk before it is needed, and its place two chunks
/// before.
template <typename Real>
class ValueReader {
 public:
  __device__ ValueReader(const PointRecords<Real>& records, const Pair<Real>* values,
                         unsigned point, unsigned last)
      : records_(records),
        values_(values),
        last_(last),
        place_(load_streaming(records.places + min(point, last))) {
    fetch(point);
  }

  /// The weighted value of the lane's `point`. Each call moves on by a chunk.
  __device__ __forceinline__ Pair<Real> take(unsigned point) {
    const Pair<Real> value = weighted(value_, weight_);
    fetch(point + chunk_points);
    return value;
  }

 private:
  __device__ __forceinline__ void fetch(unsigned point) {
    if (point > last_) return;
    value_ = values_[place_];
    if (records_.weights != nullptr) weight_ = load_streaming(records_.weights + point);
    place_ = load_streaming(records_.places + min(point + chunk_points, last_));
  }

  const PointRecords<Real>& records_;
  const Pair<Real>* values_;
  unsigned last_;
  unsigned place_;
  Pair<Real> value_{};
  Real weight_ = 1;
};

template <typename Real, int Dimensions, int Capacity, Arithmetic Kind>
__device__ __forceinline__ void spread_tile(const Sweep<Real>& sweep, const Assignment& work,
                                            TapTable<Real, Dimensions, Capacity>& table,
                                            const Pair<Real>* values, const GridSums<Real>& grids) {
  using Sums = TileSums<Real, Dimensions, Capacity, Kind>;
  using Table = typename Sums::Table;
  const Tiling& tiling = sweep.records.tiling;
  const WorkItem& item = work.item;
  const Destination destination = grids.destination(tiling, work);
  const int exponent = grids.exponent(work.vector);
  Sums sums(tiling, work.column);
  const int lane = sums.thread.lane;
  table.request(sweep.records, min(item.begin + lane, item.end - 1));
  if (Dimensions < 3) sweep.records.prefetch_pages(values + work.value_offset, item);
  const bool reads_values = sums.thread.warp == Table::shape.warps() - 1;
  ValueReader<Real> reader(sweep.records, values + work.value_offset,
                           reads_values ? item.begin + lane : item.end, item.end - 1);

  const auto stage = [&](unsigned base) {
    const auto words = table.receive();
    if (base + chunk_points < item.end)
      table.request(sweep.records, min(base + chunk_points + lane, item.end - 1));
    Table::synchronise();
    table.stage(sweep.windows, words);
    if (reads_values) table.values()[lane] = grids.scaled(reader.take(base + lane), exponent);
    const int lane_step = Table::step_of(words);
    Table::synchronise();
    return lane_step;
  };
  spread_item(
      item, grids.safe_terms, sums, stage,
      [&](int first, Run run) { sums.add(table, first, run.end); },
      [&](int step) { sums.advance(tiling, step, grids, destination); });
}

template <typename Real, int Dimensions, int Capacity, Arithmetic Kind>
__global__ void __launch_bounds__(tile_shape(Dimensions, Capacity).warps() * warp_size,
                                  resident_blocks(tile_shape(Dimensions, Capacity),
                                                  Kind == Arithmetic::double_tensor ? 8
                                                                                    : sizeof(Real),
                                                  sizeof(Real) == 4 && Dimensions < 3 ? 48 : 72))
    spread_tiles(const __grid_constant__ Sweep<Real> sweep, const Pair<Real>* values,
                 const __grid_constant__ GridSums<Real> grids) {
  if constexpr (has_tensor_cores || Kind == Arithmetic::portable) {
    using Table = TapTable<Real, Dimensions, Capacity>;
    __shared__ typename Table::Storage storage;
    Table table(storage, sweep.records.tiling.width);
    sweep.template for_each_assignment<Table::shape.warps()>([&](const Assignment& work) {
      spread_tile<Real, Dimensions, Capacity, Kind>(sweep, work, table, values, grids);
    });
  } else {
    __trap();
  }
}

template <typename Real, bool Tensor>
void spread_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                     const GridSums<Real>& grids) {
  with_capacity<Real, 1>(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    constexpr int axes = decltype(dimensions)::value;
    constexpr int widest = decltype(capacity)::value;
    with_arithmetic<Real, axes, widest, Tensor>(launch.policy, [&](auto kind) {
      launch.resident(spread_tiles<Real, axes, widest, kind>,
                      tile_shape(axes, widest).warps() * warp_size, values, grids);
    });
  });
}

}  // namespace nufft::cuda
