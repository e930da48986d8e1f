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

/// Reads the values of a work item, each one chunk before it is needed, and its place a chunk
/// before that. In a short group, the missing vectors are zero. With `FindsOrigins` the values are
/// in the caller's order even where the places are paged, which takes one more chunk to follow.
template <typename Real, int Vectors, bool FindsOrigins>
class ValueReader {
 public:
  __device__ ValueReader(const PointRecords<Real>& records, const Pair<Real>* values, int vectors,
                         unsigned point, unsigned last)
      : records_(records),
        values_(values),
        vectors_(vectors),
        last_(last),
        place_(place_of(point)) {
    if (FindsOrigins) next_index(point - chunk_points);
    fetch(point);
  }

  /// The weighted values of the lane's `point`. Each call moves on by a chunk.
  __device__ __forceinline__ void take(unsigned point, Pair<Real> (&values)[Vectors]) {
    for (int vector = 0; vector < Vectors; ++vector)
      values[vector] = weighted(next_[vector], weight_);
    fetch(point + chunk_points);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ unsigned place_of(unsigned point) const {
    return load_streaming(records_.places + min(point, last_));
  }

  /// Where the value of `point` lies. It uses what earlier loads brought before it starts new ones,
  /// since a thread can only wait for several loads together.
  __device__ __forceinline__ unsigned next_index(unsigned point) {
    const unsigned index = FindsOrigins ? page_start_ + origin_ : place_;
    if constexpr (FindsOrigins) {
      const bool is_paged = records_.origins != nullptr;
      page_start_ = is_paged ? place_ - place_ % page_points<Real> : place_;
      if (is_paged) origin_ = records_.origins[place_];
    }
    place_ = place_of(point + (FindsOrigins ? 2 : 1) * chunk_points);
    return index;
  }

  __device__ __forceinline__ void fetch(unsigned point) {
    if (point > last_) return;
    const unsigned index = next_index(point);
#pragma unroll
    for (int vector = 0; vector < Vectors; ++vector) {
      if (vector == 0 || vector < vectors_)
        next_[vector] = values_[vector * records_.points + index];
    }
    if (records_.weights != nullptr) weight_ = load_streaming(records_.weights + point);
  }

  const PointRecords<Real>& records_;
  const Pair<Real>* values_;
  int vectors_;
  unsigned last_;
  unsigned place_;
  unsigned page_start_ = 0;
  unsigned origin_ = 0;
  Pair<Real> next_[Vectors] = {};
  Real weight_ = 1;
};

/// `Sums` is a `TileSums` or a `HalfSums`.
template <typename Sums, typename Real>
__device__ __forceinline__ void spread_tile(const Sweep<Real>& sweep, const Assignment& work,
                                            typename Sums::Table& table, const Pair<Real>* values,
                                            const GridSums<Real>& grids) {
  using Table = typename Sums::Table;
  const Tiling& tiling = sweep.records.tiling;
  const WorkItem& item = work.item;
  const int vectors = Sums::vectors == 1 ? 1 : sweep.vectors_of(work);
  const Destination destination = grids.destination(tiling, work, min(Sums::vector(), vectors - 1));
  // Where bits must repeat, a tile has one vector.
  const int exponent = Sums::vectors == 1 ? grids.exponent(work.vector) : 0;
  Sums sums(tiling, work.column);
  const unsigned lane = threadIdx.x % warp_size;
  table.request(sweep.records, min(item.begin + lane, item.end - 1));
  if (spreads_from_pages(Table::dimensions))
    sweep.records.prefetch_pages(values + work.value_offset, item);
  const bool reads_values = Table::is_last_warp();
  ValueReader<Real, Sums::vectors, Sums::finds_origins> reader(
      sweep.records, values + work.value_offset, vectors,
      reads_values ? item.begin + lane : item.end, item.end - 1);

  const auto stage = [&](unsigned base, auto rescale) {
    const auto words = table.receive();
    if (base + chunk_points < item.end)
      table.request(sweep.records, min(base + chunk_points + lane, item.end - 1));
    Table::synchronise();
    table.stage(sweep.windows, sweep.has_one_window, words);
    if (reads_values) {
      Pair<Real> own[Sums::vectors];
      reader.take(base + lane, own);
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
    sweep.template for_each_assignment<Table::shape.warps()>(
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
  with_capacity<Real, 1>(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    if constexpr (!Tensor || has_double_tensor_tiles(dimensions, sizeof(Real) == 8, capacity)) {
      launch_spreading<TileSums<Real, dimensions, capacity, Tensor>>(launch, values, grids);
    } else {
      throw std::logic_error("no kernel was compiled for this window");
    }
  });
}

}  // namespace nufft::cuda
