#pragma once

#include "cuda/register_tile.cuh"
#include "cuda/tap_table.cuh"

namespace nufft::cuda {

/// A thread's share of the cells of a tile. The tensor cores take eight points at a time.
template <typename Real, int Dimensions, int Capacity, Arithmetic Kind>
class TileCells {
 public:
  using Thread = TileThread<Real, Dimensions, Capacity>;
  using Table = TapTable<Real, Dimensions, Capacity>;
  using Sum = std::conditional_t<Kind == Arithmetic::double_tensor, double, Real>;
  using Operand = std::conditional_t<Kind == Arithmetic::split_tensor, Split, Sum>;
  static constexpr int quads = Thread::quads;
  static constexpr int layers = Thread::layers;
  static constexpr int slices = layers * quads;
  static constexpr int step_slices = Thread::step_layers * quads;
  static constexpr int group_points = Kind == Arithmetic::portable ? 1 : 8;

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
      for (int index = 0; index < 4 * slices; ++index) {
        const int from = index / 4 + step_slices;
        const Pair<Real> fresh = next_[max(from - slices, 0)][index / 2 % 2];
        cells_[index / 4][index / 2 % 2][index % 2] =
            from < slices ? cells_[min(from, slices - 1)][index / 2 % 2][index % 2] : Operand(index % 2 == 0 ? fresh.real : fresh.imaginary);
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
      if constexpr (Kind != Arithmetic::portable) {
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
      const std::uint64_t plane = thread.plane(tiling_, step_, layers + layer);
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) {
        const Pair<Real>* first = grid_ + thread.cell(tiling_, plane, quad, 0);
        if constexpr (sizeof(Real) == 4) {
          const float4 both = __ldg(reinterpret_cast<const float4*>(first));
          next_[layer * quads + quad][0] = {both.x, both.y};
          next_[layer * quads + quad][1] = {both.z, both.w};
        } else {
          next_[layer * quads + quad][0] = *first;
          next_[layer * quads + quad][1] = grid_[thread.cell(tiling_, plane, quad, 1)];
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
    const auto weight = [&](int slice) -> Operand {
      const Real layer = along[slice / quads * Thread::shape.layer_planes];
      return Dimensions == 3 ? layer * between[slice % quads * 4] : layer;
    };
    Sum sums[2][4] = {};  // By side: the real parts of two points, then their imaginary parts.
    Sum small_sums[2][4] = {};
    constexpr bool long_chain = Kind == Arithmetic::split_tensor && slices > 4;
#pragma unroll
    for (int slice = 0; slice < slices; slice += 2) {
      const int next = min(slice + 1, slices - 1);
      const Operand weights[2] = {weight(slice), weight(next)};
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        if (next == slice) {
          multiply_add(sums[side], cells_[slice][side], weights[0]);
        } else if constexpr (Kind == Arithmetic::split_tensor) {
          multiply_add(sums[side], long_chain ? small_sums[side] : sums[side], cells_[slice][side], cells_[next][side], weights[0], weights[1]);
        } else {
          multiply_add(sums[side], cells_[slice][side], cells_[next][side], weights[0], weights[1]);
        }
      }
    }
    if constexpr (long_chain) {
      for (int index = 0; index < 8; ++index) sums[index / 4][index % 4] += small_sums[index / 4][index % 4];
    }

    Real parts[2];
#pragma unroll
    for (int which = 0; which < 2; ++which) {
      const int point = (group + point_of_column(2 * quarter + which)) & (batch_points - 1);
      const auto across = table.weights(table.starts(point).x, thread.x);
      const auto sum_of = [&](int side) { return convert<Real>(Pair<Sum>{sums[side][which], sums[side][2 + which]}); };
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
          add_scaled(line, {cells_[layer * quads + quad][side][0], cells_[layer * quads + quad][side][1]}, along[layer]);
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
  Operand cells_[slices][2][2] = {};  ///< [layer and quad][side][real, imaginary]
  Pair<Real> next_[step_slices][2] = {};
};

}  // namespace nufft::cuda
