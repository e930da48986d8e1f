#pragma once

#include "cuda/gridding.cuh"
#include "cuda/tap_table.cuh"

#ifndef LAB_SPARE1
#define LAB_SPARE1 72
#endif
#ifndef LAB_EXCHANGE
#define LAB_EXCHANGE 1
#endif
namespace nufft::cuda {

/// A thread's share of the sums of a tile. The tensor cores add four points at a time, in double
/// whatever the plan's precision: that is as fast as single without them.
template <typename Real, int Dimensions, int Capacity, bool Tensor>
class TileSums {
 public:
  using Thread = TileThread<Real, Dimensions, Capacity>;
  using Table = TapTable<Real, Dimensions, Capacity>;
  using Sum = std::conditional_t<Tensor, double, Real>;
  static constexpr int quads = Thread::quads;
  static constexpr int layers = Thread::layers;
  static constexpr int numbers = 4 * quads * layers;
  /// Whether a long run of points could make the sums drift.
  static constexpr bool can_drift = std::is_same_v<Sum, Real>;
  /// With x and y exchanged, four lanes hold the four doubles of a 32-byte sector.
  static constexpr bool exchanged = LAB_EXCHANGE && Tensor && sizeof(Real) == 8 &&
                                    Dimensions == 3 &&
                                    Thread::shape.cells_y() == Thread::shape.cells_x();

  __device__ TileSums(const Tiling& tiling, const Column& column) : thread(tiling, column) {
    if constexpr (exchanged) {
      for (int side = 0; side < 2; ++side) {
        rows_[side] = 2 * ((column.y + thread.x + 8 * side) % tiling.cells_y * tiling.cells_x);
        columns_[side] =
            2 * ((column.x + thread.first_y + 2 * side) % tiling.cells_x) + thread.lane % 4;
      }
    }
  }

  __device__ __forceinline__ void add(const Table& table, int first, int end) {
    if constexpr (Tensor) {
#pragma unroll 1
      for (int group = first; group < end; group += 4)
        add_four(table, group + thread.lane % 4, end);
    } else {
#pragma unroll 1
      for (int slot = first; slot < end; ++slot) add_one(table, slot);
    }
  }

  /// Adds the planes of the tile's first step to the grid, and moves the others up.
  __device__ __forceinline__ void advance(const Tiling& tiling, int step,
                                          const GridSums<Real>& grids, std::int64_t grid_start) {
#pragma unroll
    for (int layer = 0; layer < Thread::step_layers; ++layer) {
      const std::int64_t plane = thread.plane(tiling, step, layer);
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) {
        const Pair<Sum>(&pair)[2] = sums_[layer][quad];
        if constexpr (exchanged) {
          for (int side = 0; side < 2; ++side) {
            const std::int64_t row = 2 * (grid_start + plane) + rows_[side];
            grids.add_number(row + columns_[0], pair[side].real);
            grids.add_number(row + columns_[1], pair[side].imaginary);
          }
        } else {
          grids.add_cells(grid_start + thread.cell(tiling, plane, quad, 0),
                          grid_start + thread.cell(tiling, plane, quad, 1), pair);
        }
      }
    }
    constexpr int leaving = numbers / layers * Thread::step_layers;
#pragma unroll
    for (int index = 0; index < numbers; ++index) {
      number(index) = index + leaving < numbers ? number(min(index + leaving, numbers - 1)) : 0;
    }
  }

  /// Moves the sums to `parked`, and keeps in their place what that addition rounded away.
  __device__ __forceinline__ void park(Sum* parked, bool first_time) {
#pragma unroll
    for (int index = 0; index < numbers; ++index) {
      const Sum before = first_time ? 0 : parked[index];
      const Sum after = before + number(index);
      number(index) -= after - before;
      parked[index] = after;
    }
  }
  __device__ __forceinline__ void unpark(const Sum* parked) {
#pragma unroll
    for (int index = 0; index < numbers; ++index) number(index) += parked[index];
  }

  Thread thread;

 private:
  __device__ __forceinline__ Sum& number(int index) {
    Pair<Sum>& sum = sums_[index / (4 * quads)][index / 4 % quads][index / 2 % 2];
    return index % 2 == 0 ? sum.real : sum.imaginary;
  }

  /// Rows of the product are x; its columns are a quad's four cells, each real and imaginary.
  __device__ __forceinline__ void add_four(const Table& table, int slot, int end) {
    const int column = exchanged ? thread.lane / 8 + thread.lane / 4 % 2 * 4 : thread.lane / 4;
    const typename Table::Starts starts = table.starts(slot);
    const Real value =
        slot < end ? reinterpret_cast<const Real*>(table.values() + slot)[column % 2] : 0;
    const auto across = table.weights(exchanged ? starts.y : starts.x, thread.x);
    const double first = across[0];
    const double second = across[Thread::x_gap];
    const auto along = table.weights(starts.z, Dimensions == 3 ? 0 : column / 2);
    const auto between =
        table.weights(exchanged ? starts.x : starts.y, thread.first_y + column / 2);
#pragma unroll
    for (int quad = 0; quad < quads; ++quad) {
      const Real part = Dimensions == 3 ? value * between[4 * quad] : value;
#pragma unroll
      for (int layer = 0; layer < layers; ++layer) {
        multiply_add(sums_[layer][quad][0], sums_[layer][quad][1], first, second,
                     part * along[layer * Thread::shape.layer_planes]);
      }
    }
  }

  __device__ __forceinline__ void add_one(const Table& table, int slot) {
    const Pair<Real> value = table.values()[slot];
    const typename Table::Starts starts = table.starts(slot);
    const auto across = table.weights(starts.x, thread.x);
    const auto along = table.weights(starts.z, Dimensions == 3 ? 0 : thread.lane % 4);
    const auto between = table.weights(starts.y, thread.first_y + thread.lane % 4);
#pragma unroll
    for (int quad = 0; quad < quads; ++quad) {
      const Pair<Real> row = Dimensions == 3 ? value * between[4 * quad] : value;
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        const Pair<Real> line = row * across[side * Thread::x_gap];
#pragma unroll
        for (int layer = 0; layer < layers; ++layer) {
          add_scaled(sums_[layer][quad][side], line, along[layer * Thread::shape.layer_planes]);
        }
      }
    }
  }

  Pair<Sum> sums_[layers][quads][2] = {};
  int rows_[2] = {};
  int columns_[2] = {};
};

/// Reads the values of a work item, each a batch before it is needed and its place two.
template <typename Real>
class ValueReader {
 public:
  __device__ ValueReader(const PointRecords<Real>& records, const Pair<Real>* values,
                         unsigned point, unsigned last)
      : records_(records),
        values_(values),
        last_(last),
        place_(__ldcs(records.places + min(point, last))) {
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
    if (records_.weights != nullptr) weight_ = __ldcs(records_.weights + point);
    place_ = __ldcs(records_.places + min(point + batch_points, last_));
  }

  const PointRecords<Real>& records_;
  const Pair<Real>* values_;
  unsigned last_;
  unsigned place_;
  Pair<Real> value_{};
  Real weight_ = 1;
};

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__device__ __forceinline__ void spread_item(const Sweep<Real>& sweep, const WorkItem& item,
                                            const Pair<Real>* values, const GridSums<Real>& grids) {
  using Sums = TileSums<Real, Dimensions, Capacity, Tensor>;
  using Table = typename Sums::Table;
  __shared__ typename Table::Storage storage;

  const Tiling& tiling = sweep.records.tiling;
  const Column column(tiling, item.column);
  const std::int64_t grid_start = sweep.grid(column) * tiling.grid_cells;
  const int exponent = grids.fixed.words == nullptr ? 0 : grids.fixed.exponents[sweep.grid(column)];
  Sums sums(tiling, column);
  const int lane = sums.thread.lane;
  const bool reads_values = sums.thread.warp == Table::shape.warps() - 1;
  Table table(storage, tiling.width, sums.thread.warp, lane);
  ValueReader<Real> reader(sweep.records, values + sweep.value_offset(column),
                           reads_values ? item.begin + lane : item.end, item.end - 1);
  auto words = table.load(sweep.records, min(item.begin + lane, item.end - 1));

  // Sums of a step that many points share go to local memory, where they are added exactly.
  // An offset that the compiler cannot see to be 0 keeps them out of the registers.
  typename Sums::Sum local_memory[Sums::can_drift ? Sums::numbers + 1 : 2];
  typename Sums::Sum* parked = local_memory + (grids.safe_terms < 0 ? 1 : 0);
  bool is_parked = false;
  int terms = 0;
  int step = __shfl_sync(whole_warp, Table::step_of(words), 0);
  // One more batch than there are empties the tile.
  for (unsigned base = item.begin;; base += batch_points) {
    const bool finished = base >= item.end;
    const int count = finished ? 1 : static_cast<int>(min(item.end - base, unsigned{batch_points}));
    const int lane_step = finished ? step + Sums::Thread::depth : Table::step_of(words);
    if (!finished) {
      Table::synchronise();
      table.stage(sweep.windows, words);
      if (reads_values) {
        const Pair<Real> value = reader.take(base + lane);
        table.values()[lane] = exponent == 0 ? value
                                             : Pair<Real>{ldexp(value.real, exponent),
                                                          ldexp(value.imaginary, exponent)};
      }
      words = table.load(sweep.records, min(base + batch_points + lane, item.end - 1));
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
      } else if (Sums::can_drift && terms + batch_points > grids.safe_terms) {
        sums.park(parked, !is_parked);
        is_parked = true;
        terms = 0;
      }
      if (finished) return;
      sums.add(table, first, run.end);
      terms += run.end - first;
      first = run.end;
    }
  }
}

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__global__ void __launch_bounds__(tile_shape(Dimensions, Capacity).warps() * warp_size,
                                  resident_blocks(tile_shape(Dimensions, Capacity),
                                                  Tensor ? 8 : sizeof(Real), LAB_SPARE1))
    spread_tiles(const __grid_constant__ Sweep<Real> sweep, const Pair<Real>* values,
                 const __grid_constant__ GridSums<Real> grids) {
  if constexpr (compiling_for_hopper || !Tensor) {
    const WorkItem item = sweep.records.items[blockIdx.x];
    if (item.begin < item.end)
      spread_item<Real, Dimensions, Capacity, Tensor>(sweep, item, values, grids);
  } else {
    __trap();
  }
}

template <typename Real, bool Tensor>
void spread_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                     const GridSums<Real>& grids) {
  with_capacity<Real, 1>(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    launch(spread_tiles<Real, dimensions, capacity, Tensor>,
           tile_shape(dimensions, capacity).warps() * warp_size, values, grids);
  });
}

}  // namespace nufft::cuda
