#pragma once

// The cells of a tile, for interpolation, and the ways to read points from them.
//
// The sum over the slower axes is a matrix product: (cells along x by the other cells) times (the
// other cells by points). The tensor cores do that in double for eight points at once, and shuffles
// then sum along x. While one step's points are read, the next steps' planes are on their way to
// shared memory.

#include <cuda_pipeline_primitives.h>

#include "cuda/cache.hpp"
#include "cuda/register_tile.cuh"
#include "cuda/tap_table.cuh"

namespace nufft::cuda {

/// A thread's share of the cells of a tile. The tensor cores take eight points at a time.
template <typename Real, int Dimensions, int Capacity, bool Tensor, bool Tall>
class TileCells {
 public:
  using Thread = TileThread<Real, Dimensions, Capacity, Tall, false>;
  using Table = TapTable<Real, Dimensions, Capacity, Tall>;
  using Sum = std::conditional_t<Tensor, double, Real>;
  static constexpr bool can_run = has_tensor_cores || !Tensor;
  static constexpr int vectors = 1;
  /// Parts of each result, which the caller adds. In 3D that beats a last shuffle within the warp.
  static constexpr int warp_shares = Tensor && Dimensions == 3 ? 2 : 1;
  static constexpr int shares = warp_shares * Thread::shape.warps();
  static constexpr int quads = Thread::quads;
  static constexpr int layers = Thread::layers;
  static constexpr int slices = layers * quads;
  static constexpr int step_slices = Thread::step_layers * quads;
  static constexpr int group_points = Tensor ? 8 : 2;
  static constexpr int blocks =
      resident_blocks(Thread::shape.warps(), slices * sizeof(Sum) + (Dimensions == 2    ? 96
                                                                     : sizeof(Sum) == 4 ? 64
                                                                                        : 72));

  /// The largest tile has no room to load ahead, and asks the cache for its next planes instead.
  static constexpr bool loads_ahead = Thread::shape.warps() <= 8;
  /// Shared memory where the planes of the next steps arrive, in words of 16 bytes. A warp's share
  /// is four rows of eight, and the padding keeps its reads in different banks.
  static constexpr int word_cells = 16 / sizeof(Pair<Real>);
  static constexpr int row_words = 10;
  using Arrival =
      Pair<Real>[step_slices][2 / word_cells][Thread::shape.warps() * 4 * row_words][word_cells];
  static constexpr int shared_bytes = loads_ahead ? steps_under_way * sizeof(Arrival) : 0;

  __device__ TileCells(const Tiling& tiling, const Column& column, const Pair<Real>* grid,
                       int /*grids*/)
      : thread(tiling, column),
        fetcher_(tiling, column, loads_ahead ? thread.lane % 8 * 4 + thread.lane / 8 : thread.lane),
        tiling_(tiling),
        grid_(grid),
        own_word_(word_of(thread.lane)),
        fetched_word_(word_of(fetcher_.lane)) {}
  TileCells(const TileCells&) = delete;
  TileCells& operator=(const TileCells&) = delete;
  __device__ ~TileCells() { __pipeline_wait_prior(0); }

  __device__ __forceinline__ void move_to(int step) {
    const auto take_in = [&] {
      if constexpr (Thread::is_ring) {
        Thread::at_ring_layer(step_, [&](int layer) { receive(layer * quads); });
      } else {
#pragma unroll
        for (int index = 0; index < 4 * (slices - step_slices); ++index) {
          cells_[index / 4][index / 2 % 2][index % 2] =
              cells_[index / 4 + step_slices][index / 2 % 2][index % 2];
        }
        receive(slices - step_slices);
      }
    };
    slide_tile<Thread::depth>(step_, step, [&](int later) { fetch(later); }, take_in);
  }

  /// Writes this warp's part of each point's value to its slot, in rows of its own.
  __device__ __forceinline__ void read(const Table& table, int first, int end,
                                       Pair<Real> (*results)[result_pitch]) const {
    Real* const own =
        kept_shared(&results[warp_shares * thread.warp + thread.lane / 4 % warp_shares]->real +
                    thread.lane / 16);
    int slot = first;
    if constexpr (Tensor) {
      // In 2D there are registers for two groups, whose waits then overlap.
#pragma unroll 1
      for (; Dimensions == 2 && slot + 8 < end; slot += 16) {
        const Real totals[2] = {read_eight(table, slot), read_eight(table, slot + 8)};
        keep(totals[0], slot, slot + 8, own);
        keep(totals[1], slot + 8, end, own);
      }
#pragma unroll 1
      for (; slot < end; slot += 8) keep(read_eight(table, slot), slot, end, own);
    } else {
#pragma unroll 1
      for (; slot < end; slot += 2) read_two(table, slot, end, own);
    }
  }

  Thread thread;

 private:
  /// The address of a lane's first word of an `Arrival`. The shuffle keeps it in a register. Left
  /// alone, the compiler derives it at each use.
  [[nodiscard]] __device__ __forceinline__ unsigned word_of(int lane) const {
    const int word = (4 * thread.warp + thread.lane % 4) * row_words + thread.lane / 4;
    const auto address = __cvta_generic_to_shared(dynamic_shared_memory<uint4>() + word);
    return __shfl_sync(whole_warp, static_cast<unsigned>(address), lane);
  }

  static __device__ __forceinline__ Pair<Real>* arrival(unsigned step, unsigned word, int slice,
                                                        int x_index) {
    auto* const memory = static_cast<Arrival*>(
        __cvta_shared_to_generic(word + step % steps_under_way * unsigned{sizeof(Arrival)}));
    return (*memory)[slice][x_index / word_cells][0] + x_index % word_cells;
  }

  /// A cell that the tile takes in as it leaves a step.
  [[nodiscard]] __device__ __forceinline__ const Pair<Real>* source(int step, int slice,
                                                                    int x_index) const {
    return grid_ + fetcher_.cell(tiling_, fetcher_.plane(tiling_, step, layers + slice / quads),
                                 slice % quads, x_index);
  }

  __device__ __forceinline__ void fetch(int step) {
    __syncwarp();
#pragma unroll
    for (int slice = 0; slice < step_slices; ++slice) {
#pragma unroll
      for (int x_index = 0; x_index < static_cast<int>(sizeof(Real)) / 4; ++x_index) {
        if constexpr (loads_ahead) {
          __pipeline_memcpy_async(arrival(step, fetched_word_, slice, x_index),
                                  source(step, slice, x_index), 16);
        } else {
          prefetch(source(step, slice, x_index));
        }
      }
    }
    __pipeline_commit();
  }

  __device__ __forceinline__ void receive(int first_slice) {
#pragma unroll
    for (int index = 0; index < 2 * step_slices; ++index) {
      const int slice = index / 2;
      const int x_index = index % 2;
      const Pair<Real> cell = *(loads_ahead ? arrival(step_, own_word_, slice, x_index)
                                            : source(step_, slice, x_index));
      cells_[first_slice + slice][x_index][0] = cell.real;
      cells_[first_slice + slice][x_index][1] = cell.imaginary;
    }
  }

  /// This order of points over the product's columns keeps both reads of the table in 32 banks.
  static __device__ __forceinline__ int point_of_column(int column) {
    return 0x57463120 >> (4 * column) & 7;
  }

  /// Rows of the product are x, real and then imaginary; its columns are the points.
  [[nodiscard]] __device__ __forceinline__ Real read_eight(const Table& table, int group) const {
    const int quarter = thread.lane % 4;
    const int slot = (group + point_of_column(thread.lane / 4)) & (chunk_points - 1);
    const typename Table::Starts starts = table.starts(slot);
    const auto along = table.weights(starts.z, Dimensions == 3 ? 0 : quarter);
    const auto between = table.weights(starts.y, thread.first_y + quarter);
    const auto weight = [&](int slice) -> Real {
      const Real layer = along[slice / quads * Thread::shape.layer_planes];
      return Dimensions == 3 ? layer * between[slice % quads * 4] : layer;
    };
    Sum sums[2][4] = {};  // For each of the thread's two x: the real parts of two points, then
                          // their imaginary parts.
    constexpr int together = slices % 2 == 0 ? 2 : 1;
#pragma unroll
    for (int first = 0; first < slices; first += together) {
      double weights[together];
      double rows[2][together][2];
      for (int slice = 0; slice < together; ++slice) {
        weights[slice] = weight(first + slice);
        for (int index = 0; index < 4; ++index)
          rows[index / 2][slice][index % 2] = cells_[first + slice][index / 2][index % 2];
      }
      for (int x_index = 0; x_index < 2; ++x_index)
        multiply_add(sums[x_index], rows[x_index], weights);
    }

    Real parts[2];
#pragma unroll
    for (int which = 0; which < 2; ++which) {
      const int point = (group + point_of_column(2 * quarter + which)) & (chunk_points - 1);
      const auto across = table.weights(table.starts(point).x, thread.x);
      const auto sum_of = [&](int x_index) {
        return convert<Real>(Pair<Sum>{sums[x_index][which], sums[x_index][2 + which]});
      };
      Pair<Real> sum = sum_of(0) * across[0];
      add_scaled(sum, sum_of(1), across[Thread::x_gap]);
      parts[which] = fold(sum.real, sum.imaginary, 16);
    }
    const Real total = fold(parts[0], parts[1], 8);
    return warp_shares == 2 ? total : total + __shfl_xor_sync(whole_warp, total, 4);
  }

  /// What `read_eight` gives a lane is the real or the imaginary part of one point.
  __device__ __forceinline__ void keep(Real total, int group, int end, Real* results) const {
    const int point = group + point_of_column(2 * (thread.lane % 4) + thread.lane / 8 % 2);
    if (thread.lane / 4 % 2 < warp_shares && point < end) results[2 * point] = total;
  }

  /// This thread's part of a point's value.
  [[nodiscard]] __device__ __forceinline__ Pair<Real> share_of(const Table& table, int slot) const {
    const typename Table::Starts starts = table.starts(slot);
    const auto across = table.weights(starts.x, thread.x);
    const auto along = table.weights(starts.z, 0);
    const auto between = table.weights(starts.y, thread.first_y + thread.lane % 4);
    Pair<Real> sum{};
#pragma unroll
    for (int quad = 0; quad < quads; ++quad) {
      Pair<Real> row{};
#pragma unroll
      for (int x_index = 0; x_index < 2; ++x_index) {
        Pair<Real> line{};
#pragma unroll
        for (int layer = 0; layer < layers; ++layer)
          add_scaled(
              line,
              {cells_[layer * quads + quad][x_index][0], cells_[layer * quads + quad][x_index][1]},
              along[layer]);
        add_scaled(row, line, across[x_index * Thread::x_gap]);
      }
      add_scaled(sum, row, between[4 * quad]);
    }
    return sum;
  }

  /// Two points share the shuffles that add up their parts.
  __device__ __forceinline__ void read_two(const Table& table, int slot, int end,
                                           Real* results) const {
    const Pair<Real> first = share_of(table, slot);
    const Pair<Real> second = share_of(table, slot + 1);
    Real total =
        fold(fold(first.real, first.imaginary, 16), fold(second.real, second.imaginary, 16), 8);
#pragma unroll
    for (int distance = 4; distance > 0; distance /= 2)
      total += __shfl_xor_sync(whole_warp, total, distance);
    const int point = slot + thread.lane / 8 % 2;
    if (thread.lane % 8 == 0 && point < end) results[2 * point] = total;
  }

  /// The thread whose cells this one fetches. Neighbouring lanes must fetch neighbouring words, or
  /// each makes a request of its own to the L2 cache.
  Thread fetcher_;
  const Tiling& tiling_;
  const Pair<Real>* grid_;
  unsigned own_word_;
  unsigned fetched_word_;
  int step_ = -2 * Thread::depth;
  Sum cells_[slices][2][2] = {};  ///< [layer and quad][x_index][real, imaginary]
};

}  // namespace nufft::cuda
