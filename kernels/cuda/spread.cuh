#pragma once

#include "cuda/gridding.cuh"
#include "cuda/tile_sums.cuh"

namespace nufft::cuda {

/// Reads the values of a work item, each a batch before it is needed and its place two.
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

  /// The weighted value of the lane's `point`. Each call moves on by a batch.
  __device__ __forceinline__ Pair<Real> take(unsigned point) {
    const Pair<Real> value = value_ * weight_;
    fetch(point + batch_points);
    return value;
  }

 private:
  __device__ __forceinline__ void fetch(unsigned point) {
    if (point > last_) return;
    value_ = values_[place_];
    if (records_.weights != nullptr) weight_ = load_streaming(records_.weights + point);
    place_ = load_streaming(records_.places + min(point + batch_points, last_));
  }

  const PointRecords<Real>& records_;
  const Pair<Real>* values_;
  unsigned last_;
  unsigned place_;
  Pair<Real> value_{};
  Real weight_ = 1;
};

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__device__ __forceinline__ void spread_item(const Sweep<Real>& sweep, const Assignment& work,
                                            TapTable<Real, Dimensions, Capacity>& table,
                                            const Pair<Real>* values, const GridSums<Real>& grids) {
  using Sums =
      TileSums<Real, Dimensions, Capacity, arithmetic_for<Real, Dimensions, Capacity, Tensor>>;
  using Table = typename Sums::Table;
  const Tiling& tiling = sweep.records.tiling;
  const WorkItem& item = work.item;
  const std::int64_t grid_start = work.grid * tiling.grid_cells;
  const int exponent = grids.exponent(work.grid);
  Sums sums(tiling, work.column);
  const int lane = sums.thread.lane;
  table.request(sweep.records, min(item.begin + lane, item.end - 1));
  const bool reads_values = sums.thread.warp == Table::shape.warps() - 1;
  ValueReader<Real> reader(sweep.records, values + work.value_offset,
                           reads_values ? item.begin + lane : item.end, item.end - 1);

  // Sums of a step that many points share go to local memory, where they are added exactly.
  // An offset that the compiler cannot see to be 0 keeps them out of the registers.
  typename Sums::Sum local_memory[Sums::can_drift ? Sums::numbers + 1 : 2];
  typename Sums::Sum* parked = local_memory + (grids.safe_terms < 0 ? 1 : 0);
  bool is_parked = false;
  int terms = 0;
  int step = 0;
  // One more batch than there are empties the tile.
  for (unsigned base = item.begin;; base += batch_points) {
    const bool finished = base >= item.end;
    const int count = finished ? 1 : static_cast<int>(min(item.end - base, unsigned{batch_points}));
    int lane_step = step + Sums::Thread::depth;
    if (!finished) {
      const auto words = table.receive();
      if (base + batch_points < item.end)
        table.request(sweep.records, min(base + batch_points + lane, item.end - 1));
      Table::synchronise();
      table.stage(sweep.windows, words);
      if (reads_values) table.values()[lane] = grids.scaled(reader.take(base + lane), exponent);
      lane_step = Table::step_of(words);
      if (base == item.begin) step = __shfl_sync(whole_warp, lane_step, 0);
      Table::synchronise();
    }
    for (int first = 0; first < count;) {
      const Run run = find_run(lane_step, first, count);
      if (run.step != step) {
        if (Sums::can_drift && is_parked) sums.unpark(parked);
        is_parked = false;
        terms = 0;
#pragma unroll 1
        for (const int last = min(run.step, step + Sums::Thread::depth); step < last; ++step)
          sums.advance(tiling, step, grids, grid_start);
        step = run.step;
      } else if (Sums::can_drift && terms + Sums::terms_in(batch_points) > grids.safe_terms) {
        sums.park(parked, !is_parked);
        is_parked = true;
        terms = 0;
      }
      if (finished) return;
      sums.add(table, first, run.end);
      terms += Sums::terms_in(run.end - first);
      first = run.end;
    }
  }
}

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__global__ void __launch_bounds__(
    tile_shape(Dimensions, Capacity).warps() * warp_size,
    resident_blocks(tile_shape(Dimensions, Capacity),
                    arithmetic_for<Real, Dimensions, Capacity, Tensor> == Arithmetic::double_tensor
                        ? 8
                        : sizeof(Real),
                    sizeof(Real) == 4 && Dimensions < 3 ? 48 : 72))
    spread_tiles(const __grid_constant__ Sweep<Real> sweep, const Pair<Real>* values,
                 const __grid_constant__ GridSums<Real> grids) {
  if constexpr (compiling_for_hopper || !Tensor) {
    using Table = TapTable<Real, Dimensions, Capacity>;
    __shared__ typename Table::Storage storage;
    Table table(storage, sweep.records.tiling.width);
    sweep.template for_each_assignment<Table::shape.warps()>([&](const Assignment& work) {
      spread_item<Real, Dimensions, Capacity, Tensor>(sweep, work, table, values, grids);
    });
  } else {
    __trap();
  }
}

template <typename Real, bool Tensor>
void spread_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                     const GridSums<Real>& grids) {
  with_capacity<Real, 1>(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    launch.resident(spread_tiles<Real, dimensions, capacity, Tensor>,
                    tile_shape(dimensions, capacity).warps() * warp_size, values, grids);
  });
}

}  // namespace nufft::cuda
