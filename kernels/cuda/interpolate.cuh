#pragma once

#include "cuda/gridding.cuh"
#include "cuda/tap_table.cuh"

#ifndef LAB_SPARE2
#define LAB_SPARE2 80
#endif
namespace nufft::cuda {

/// A thread's share of the cells of a tile. The tensor cores take eight points at a time.
template <typename Real, int Dimensions, int Capacity, bool Tensor>
class TileCells {
 public:
  using Thread = TileThread<Real, Dimensions, Capacity>;
  using Table = TapTable<Real, Dimensions, Capacity>;
  using Sum = std::conditional_t<Tensor, double, Real>;
  static constexpr int quads = Thread::quads;
  static constexpr int layers = Thread::layers;
  static constexpr int group_points = Tensor ? 8 : 1;

  __device__ TileCells(const Tiling& tiling, const Column& column, const Pair<Real>* grid)
      : thread(tiling, column), tiling_(tiling), grid_(grid) {}

  __device__ __forceinline__ void move_to(int step) {
    if (step - step_ > Thread::depth) {
      step_ = step - Thread::depth;
      fetch();
    }
#pragma unroll 1
    while (step_ < step) {
#pragma unroll
      for (int layer = 0; layer < layers; ++layer) {
#pragma unroll
        for (int index = 0; index < 2 * quads; ++index) {
          const int from = layer + Thread::step_layers;
          cells_[layer][index / 2][index % 2] =
              from < layers ? cells_[min(from, layers - 1)][index / 2][index % 2]
                            : convert<Sum>(next_[max(from - layers, 0)][index / 2][index % 2]);
        }
      }
      ++step_;
      fetch();
    }
  }

  /// Writes this warp's part of each point's value to its slot.
  __device__ __forceinline__ void read(const Table& table, int first, int end,
                                       Pair<Real>* results) const {
#pragma unroll 1
    for (int slot = first; slot < end; slot += group_points) {
      if constexpr (Tensor) {
        read_eight(table, slot, end, reinterpret_cast<Real*>(results));
      } else {
        read_one(table, slot, reinterpret_cast<Real*>(results));
      }
    }
  }

  Thread thread;

 private:
  /// Starts loading the planes that the next step brings in.
  __device__ __forceinline__ void fetch() {
#pragma unroll
    for (int layer = 0; layer < Thread::step_layers; ++layer) {
      const std::int64_t plane = thread.plane(tiling_, step_, layers + layer);
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) {
        const Pair<Real>* first = grid_ + thread.cell(tiling_, plane, quad, 0);
        if constexpr (sizeof(Real) == 4) {
          const float4 both = __ldg(reinterpret_cast<const float4*>(first));
          next_[layer][quad][0] = {both.x, both.y};
          next_[layer][quad][1] = {both.z, both.w};
        } else {
          next_[layer][quad][0] = *first;
          next_[layer][quad][1] = grid_[thread.cell(tiling_, plane, quad, 1)];
        }
      }
    }
  }

  /// Adds lanes `distance` apart. The lower of the two gets the sum of `low`, the other of `high`.
  [[nodiscard]] __device__ __forceinline__ Real fold(Real low, Real high, int distance) const {
    const bool upper = (thread.lane & distance) != 0;
    return (upper ? high : low) + __shfl_xor_sync(whole_warp, upper ? low : high, distance);
  }

  /// This order of points over the product's columns keeps both reads of the table in 32 banks.
  static __device__ __forceinline__ int point_of_column(int column) {
    return 0x57463120 >> (4 * column) & 7;
  }

  /// Rows of the product are x, real and then imaginary; its columns are the points.
  __device__ __forceinline__ void read_eight(const Table& table, int group, int end,
                                             Real* results) const {
    const int quarter = thread.lane % 4;
    const int slot = (group + point_of_column(thread.lane / 4)) & (batch_points - 1);
    const typename Table::Starts starts = table.starts(slot);
    const auto along = table.weights(starts.z, Dimensions == 3 ? 0 : quarter);
    const auto between = table.weights(starts.y, thread.first_y + quarter);
    Pair<double> reals[2] = {};  // By side; each holds two points.
    Pair<double> imaginaries[2] = {};
#pragma unroll
    for (int layer = 0; layer < layers; ++layer) {
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) {
        const Real weight = along[layer * Thread::shape.layer_planes];
        const double factor = Dimensions == 3 ? weight * between[4 * quad] : weight;
#pragma unroll
        for (int side = 0; side < 2; ++side) {
          const Pair<double> cell = cells_[layer][quad][side];
          multiply_add(reals[side], imaginaries[side], cell.real, cell.imaginary, factor);
        }
      }
    }

    Real parts[2];
#pragma unroll
    for (int which = 0; which < 2; ++which) {
      const int point = (group + point_of_column(2 * quarter + which)) & (batch_points - 1);
      const auto across = table.weights(table.starts(point).x, thread.x);
      const auto sum_of = [&](int side) {
        return convert<Real>(
            which == 0 ? Pair<double>{reals[side].real, imaginaries[side].real}
                       : Pair<double>{reals[side].imaginary, imaginaries[side].imaginary});
      };
      Pair<Real> sum = sum_of(0) * across[0];
      add_scaled(sum, sum_of(1), across[Thread::x_gap]);
      parts[which] = fold(sum.real, sum.imaginary, 16);
    }
    Real total = fold(parts[0], parts[1], 8);
    total += __shfl_xor_sync(whole_warp, total, 4);
    const int point = group + point_of_column(2 * quarter + thread.lane / 8 % 2);
    if ((thread.lane & 4) == 0 && point < end) results[2 * point + thread.lane / 16] = total;
  }

  __device__ __forceinline__ void read_one(const Table& table, int slot, Real* results) const {
    const typename Table::Starts starts = table.starts(slot);
    const auto across = table.weights(starts.x, thread.x);
    const auto along = table.weights(starts.z, 0);
    const auto between = table.weights(starts.y, thread.first_y + thread.lane % 4);
    Pair<Real> sum{};
#pragma unroll
    for (int quad = 0; quad < quads; ++quad) {
      Pair<Real> row{};
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        Pair<Real> line{};
#pragma unroll
        for (int layer = 0; layer < layers; ++layer)
          add_scaled(line, cells_[layer][quad][side], along[layer]);
        add_scaled(row, line, across[side * Thread::x_gap]);
      }
      add_scaled(sum, row, between[4 * quad]);
    }
    Real total = fold(sum.real, sum.imaginary, 16);
#pragma unroll
    for (int distance = 8; distance > 0; distance /= 2)
      total += __shfl_xor_sync(whole_warp, total, distance);
    if (thread.lane % 16 == 0) results[2 * slot + thread.lane / 16] = total;
  }

  const Tiling& tiling_;
  const Pair<Real>* grid_;
  int step_ = -2 * Thread::depth;
  Pair<Sum> cells_[layers][quads][2] = {};
  Pair<Real> next_[Thread::step_layers][quads][2] = {};
};

template <typename Real, int Dimensions, int Capacity, bool Tensor>
__device__ __forceinline__ void interpolate_item(const Sweep<Real>& sweep, const WorkItem& item,
                                                 const Pair<Real>* grids, Pair<Real>* values) {
  using Cells = TileCells<Real, Dimensions, Capacity, Tensor>;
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
                                                                  : LAB_SPARE2 - 16))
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
