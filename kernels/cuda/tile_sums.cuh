#pragma once

// The running sums of a tile, for spreading, and the ways to add points to them.
//
// A window is a product of one factor for each axis. So adding several points is a matrix product:
// (cells along x by points) times (points by the other cells). The tensor cores do that in double,
// for four or eight points at once. Without them, each thread multiplies out its own cells, point
// by point.

#include "cuda/gridding.cuh"
#include "cuda/tap_table.cuh"

namespace nufft::cuda {

/// A thread's share of the sums of a tile.
template <typename Real, int Dimensions, int Capacity, bool Tensor, bool Tall>
class TileSums {
 public:
  using Thread = TileThread<Real, Dimensions, Capacity, Tall, true>;
  using Table = TapTable<Real, Dimensions, Capacity, Tall>;
  using Sum = std::conditional_t<Tensor, double, Real>;
  static constexpr bool can_run = has_tensor_cores || !Tensor;
  static constexpr bool finds_origins = false;  ///< See `ValueReader`.
  static constexpr int vectors = 1;
  static constexpr int quads = Thread::quads;
  static constexpr int layers = Thread::layers;
  static constexpr int depth = Thread::depth;
  static constexpr int numbers = 4 * quads * layers;
  static constexpr int blocks = resident_blocks(
      Thread::shape.warps(), numbers * sizeof(Sum) / 4 + (sizeof(Real) == 8 || Dimensions == 3 ? 72
                                                          : Tensor ? 56
                                                                   : 48));
  /// Whether a long run of points could make the sums drift.
  static constexpr bool can_drift = std::is_same_v<Sum, Real>;

  /// How many times each sum is rounded as a run of points is added.
  static __device__ __forceinline__ int terms_in(int points) { return points; }
  static __device__ __forceinline__ int vector() { return 0; }

  __device__ TileSums(const Tiling& tiling, const Column& column) : thread(tiling, column) {
    if constexpr (by_numbers) {
      for (int quad = 0; quad < quads; ++quad) {
        rows_[quad] = 2 * row_start(tiling, column, thread.first_y + 4 * quad + thread.lane % 4);
      }
      for (int part = 0; part < 4; ++part)
        columns_[part] =
            2 * place_in_row(tiling, column, first_x() + 4 * part) + thread.lane / 4 % 2;
    }
  }

  template <typename Rescale>
  __device__ __forceinline__ void stage(const Table& table, const Pair<Real> (&given)[1],
                                        Rescale /*rescale*/) const {
    table.values()[thread.lane] = given[0];
  }

  __device__ __forceinline__ void add(const Table& table, int first, int end) {
    const int quarter = thread.lane % 4;
    if constexpr (!Tensor && Dimensions == 1) {
      add_by_quarters(table, first + quarter, end);
    } else if constexpr (!Tensor) {
#pragma unroll(Dimensions == 2 ? 8 : sizeof(Real) / 4)
      for (int slot = first; slot < end; ++slot) add_one(table, slot);
    } else {
      // In 3D the tile leaves no registers for the operands of eight points.
      int slot = first;
#pragma unroll 1
      for (; Dimensions == 2 && sizeof(Real) == 4 && slot + 12 < end; slot += 16) {
        // The conversions to double of one half overlap the products of the other.
        add_fours<2>(table, slot + quarter, end);
        add_fours<2>(table, slot + 8 + quarter, end);
      }
#pragma unroll 1
      for (; Dimensions < 3 && slot + 4 < end; slot += 8) add_fours<2>(table, slot + quarter, end);
#pragma unroll 1
      for (; slot < end; slot += 4) add_fours<1>(table, slot + quarter, end);
    }
  }

  /// Adds the planes of the tile's first step to the grid, and makes room for those of a new one.
  __device__ __forceinline__ void advance(const Tiling& tiling, int step,
                                          const GridSums<Real>& grids, const Destination& to) {
    constexpr int leaving = 4 * quads * Thread::step_layers;
    Finished finished;
    if constexpr (Thread::is_ring) {
      Thread::at_ring_layer(step, [&](int layer) {
#pragma unroll
        for (int index = 0; index < leaving; ++index)
          take(finished[index / (4 * quads)][index / 4 % quads][index % 4],
               number(4 * quads * layer + index));
      });
    } else {
#pragma unroll
      for (int index = 0; index < numbers; ++index) {
        if (index < leaving) finished[0][0][index % 4] = number(index);
        number(index) = index + leaving < numbers ? number(min(index + leaving, numbers - 1)) : 0;
      }
    }
    if (!to.precise) {
      flush<false>(tiling, step, finished, grids, to.start);
      if (Dimensions == 2 && grids.prefetches) {
        prefetch(grids.cells + to.start +
                 thread.cell(tiling, thread.plane(tiling, step + 2, 0), 0, 0) +
                 (sizeof(Real) == 8 ? thread.lane / 4 : 0));
      } else if (by_numbers && grids.prefetches) {
        prefetch(grids.cells + to.start + thread.plane(tiling, step + 3, thread.lane / 4 % 2) +
                 (rows_[0] + (thread.lane < 16 ? columns_[0] : columns_[3])) / 2);
      }
    } else {
      flush<true>(tiling, step, finished, grids, to.start);
    }
  }

  __device__ __forceinline__ Sum& number(int index) {
    return sums_[index / (4 * quads)][index / 4 % quads][index % 4];
  }

  Thread thread;

 private:
  using Finished = Sum[Thread::step_layers][quads][4];

  /// In 3D double, eight lanes hold the eight numbers of four cells along x, and so add 64 bytes
  /// to the grid in one request. A step's two layers are then its two halves along x, and the last
  /// index of the sums is 2 (a quarter along x) + (the plane).
  static constexpr bool by_numbers = Tensor && sizeof(Real) == 8 && Dimensions == 3;

  /// In 1D and 2D double, neighbouring lanes hold the two parts of a cell, for the same reason. The
  /// last index of the sums is then 2 x_index + (1 if the plane is one of the later two).
  static constexpr bool by_parts = Tensor && sizeof(Real) == 8 && Dimensions < 3;

  [[nodiscard]] __device__ __forceinline__ int first_x() const {
    return thread.x - thread.lane / 4 + thread.lane / 8;
  }

  template <bool Precise>
  __device__ __forceinline__ void flush(const Tiling& tiling, int step, const Finished& finished,
                                        const GridSums<Real>& grids,
                                        std::uint64_t grid_start) const {
#pragma unroll
    for (int layer = 0; layer < Thread::step_layers; ++layer) {
      const std::uint64_t plane = thread.plane(tiling, step, layer);
#pragma unroll
      for (int quad = 0; quad < quads; ++quad) {
        if constexpr (by_numbers) {
          for (int part = 0; part < 4; ++part) {
            grids.template add_number<Precise>(
                2 * (grid_start + plane) + (rows_[quad] + columns_[part]),
                finished[part / 2][quad][part % 2 * 2 + layer]);
          }
        } else if constexpr (by_parts) {
          const int quarter = thread.lane % 4;
          for (int index = 0; index < 4; ++index) {
            const std::uint64_t own =
                thread.plane(tiling, step, 0, quarter / 2 + index / 2 * 2 - quarter);
            grids.template add_number<Precise>(
                2 * (grid_start + thread.cell(tiling, own, 0, index % 2)) + quarter % 2,
                finished[0][0][index % 2 * 2 + index / 2]);
          }
        } else {
          grids.template add_cells<Precise>(grid_start, thread.cell(tiling, plane, quad, 0),
                                            thread.cell(tiling, plane, quad, 1),
                                            finished[layer][quad]);
        }
      }
    }
  }

  /// A lane gives the point in `slot`, and those 4, 8... slots on. Rows of the product are x, and
  /// its columns a quad's four cells, each real and imaginary. With `by_numbers`, rows are the
  /// numbers of half the cells along x, and columns a quad in each of two planes.
  template <int Fours>
  __device__ __forceinline__ void add_fours(const Table& table, int slot, int end) {
    constexpr int halves = by_numbers ? 2 : 1;
    const int odd = thread.lane / (by_parts ? 8 : 4) % 2;
    const int within_quad = by_parts ? thread.lane / 16 + thread.lane / 4 % 2 * 2 : thread.lane / 8;
    double rows[halves][Fours][2];
    Real parts[quads][Fours];
    typename Table::Weights along[Fours];
#pragma unroll
    for (int four = 0; four < Fours; ++four, slot += 4) {
      const typename Table::Starts starts = table.starts(slot);
      const auto across = table.weights(starts.x, by_numbers ? first_x() : thread.x);
      const auto between = table.weights(starts.y, thread.first_y + within_quad);
      along[four] = table.weights(starts.z, by_numbers ? odd : Dimensions == 3 ? 0 : within_quad);
      const Real value = four + 1 < Fours || slot < end
                             ? reinterpret_cast<const Real*>(table.values() + slot)[odd]
                             : 0;
      for (int index = 0; index < 2 * halves; ++index) {
        rows[index / 2][four][index % 2] =
            by_numbers ? value * across[4 * index] : across[index * Thread::x_gap];
      }
      for (int quad = 0; quad < quads; ++quad) {
        parts[quad][four] = by_numbers        ? between[4 * quad]
                            : Dimensions == 3 ? value * between[4 * quad]
                                              : value;
      }
    }
#pragma unroll
    for (int quad = 0; quad < quads; ++quad) {
#pragma unroll
      for (int layer = 0; layer < layers; layer += halves) {
        double columns[Fours];
        for (int four = 0; four < Fours; ++four)
          columns[four] = parts[quad][four] * along[four][layer * Thread::shape.layer_planes];
        for (int half = 0; half < halves; ++half)
          multiply_add(sums_[layer + half][quad], rows[half], columns);
      }
    }
  }

  /// In 1D a point lies in one plane, so three lanes in four would multiply by zero. Here each of
  /// the four takes points of its own, for all planes, and they exchange their sums at the end.
  __device__ __forceinline__ void add_by_quarters(const Table& table, int slot, int end) {
    Real own[4][4] = {};  // [plane][number]
#pragma unroll 2
    for (; slot < end; slot += 4) {
      const Pair<Real> value = table.values()[slot];
      const typename Table::Starts starts = table.starts(slot);
      const auto across = table.weights(starts.x, thread.x);
      const auto along = table.weights(starts.z, 0);
#pragma unroll
      for (int part = 0; part < 4; ++part) {
        const Real line =
            (part % 2 == 0 ? value.real : value.imaginary) * across[part / 2 * Thread::x_gap];
        for (int plane = 0; plane < 4; ++plane)
          own[plane][part] = fma(line, along[plane], own[plane][part]);
      }
    }
    __syncwarp();
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      sums_[0][0][part] +=
          fold(fold(own[0][part], own[2][part], 2), fold(own[1][part], own[3][part], 2), 1);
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
      for (int part = 0; part < 4; ++part) {
        const Real line =
            (part % 2 == 0 ? row.real : row.imaginary) * across[part / 2 * Thread::x_gap];
#pragma unroll
        for (int layer = 0; layer < layers; ++layer) {
          sums_[layer][quad][part] =
              fma(line, along[layer * Thread::shape.layer_planes], sums_[layer][quad][part]);
        }
      }
    }
  }

  Sum sums_[layers][quads][4] = {};  ///< The last index is 2 x_index + (1 if imaginary).
  unsigned rows_[quads] = {};
  unsigned columns_[4] = {};
};

}  // namespace nufft::cuda
