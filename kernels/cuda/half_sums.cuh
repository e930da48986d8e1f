#pragma once

// The running sums of a tile, for spreading in single precision on the half-precision tensor cores.
//
// One warp holds the tile. Each plane of it is a matrix product over 8 or 16 points, whose rows are
// the 16 cells along x. In 3D its columns are the 8 cells along y, and the real and the imaginary
// parts have a product each. In 2D its columns are the parts of four vectors of a batch, which so
// share all the work on each window.

#include "cuda/gridding.cuh"
#include "cuda/halves.cuh"
#include "cuda/tap_table.cuh"

namespace nufft::cuda {

/// With `Coarse` the tensor cores keep the sums themselves, and round them towards zero.
template <int Dimensions, int Capacity, bool Coarse>
class HalfSums {
 public:
  using Sum = float;
  using Table = TapTable<float, Dimensions, Capacity>;
  static constexpr bool can_run = has_tensor_cores;
  static constexpr bool can_drift = true;
  static constexpr bool finds_origins = !spreads_from_pages(Dimensions);
  static constexpr int vectors = Dimensions == 3 ? 1 : group_vectors;
  static constexpr int step_planes = Table::shape.step_planes;
  static constexpr int planes =
      Dimensions == 3 ? Table::shape.planes() : Capacity + step_planes - 1;
  static constexpr int depth = divide_up(planes, step_planes);
  /// Products to a plane, and lines along x of which a lane holds two cells.
  static constexpr int lines = Dimensions == 3 ? 2 : 1;
  static constexpr int numbers = 4 * lines * planes;
  static constexpr int blocks = resident_blocks(1, numbers + 104);

  /// A rounding towards zero counts as eight.
  static __device__ __forceinline__ int terms_in(int points) {
    return Coarse ? 2 * ((points + 7) & ~7) : (points + 7) >> 3;
  }

  /// Of the assignment's vectors, the one whose sums the lane holds.
  static __device__ __forceinline__ int vector() { return static_cast<int>(threadIdx.x % vectors); }

  __device__ HalfSums(const Tiling& tiling, const Column& column)
      : staged_(kept_shared(&shared_memory())),
        lane_(kept(threadIdx.x)),
        x_(paired_x(column, row())),
        first_plane_(static_cast<unsigned>(column.plane)) {
    for (int line = 0; line < lines; ++line)
      offsets_[line] = place_in_plane<Dimensions>(tiling, column, 2 * quarter() + line, x_);
    __syncwarp();
    if (lane_ < 8) staged_->points[chunk_points + lane_] = {};
    if (lane_ < 4 * divide_up(planes, 2)) staged_->along[lane_ / 4][pairs + lane_ % 4] = {};
  }

  /// Comes after the table's own staging. `rescale(factor)` multiplies the sums so far.
  template <typename Rescale>
  __device__ __forceinline__ void stage(const Table& table, const Pair<float> (&values)[vectors],
                                        Rescale rescale) {
    float largest = 0;
    for (int index = 0; index < vectors; ++index)
      largest = largest_part(values[index] * scales_[index].factor(), largest);
    if (__any_sync(whole_warp, largest >= HalfScale::limit)) {
      float change = 1;
#pragma unroll
      for (int index = 0; index < vectors; ++index) {
        const float changed = scales_[index].template fit<warp_size>(largest_part(values[index]));
        if (index != vector()) continue;
        change = changed;
        to_grid_ = scales_[index].inverse() / along_scale;
      }
      rescale(change);
    }
    __syncwarp();
    const typename Table::Starts starts = table.starts(lane_);
    Point own{.x = starts.x, .y = starts.y};
    for (int index = 0; index < vectors; ++index)
      own.values[index] = values[index] * scales_[index].factor();
    staged_->points[slot_of(lane_ / 2, lane_ % 2)] = own;

    const unsigned pair = lane_ % pairs;
    const unsigned odd = lane_ / pairs;
    const auto first = table.weights(table.starts(slot_of(pair, 0)).z, odd);
    const auto second = table.weights(table.starts(slot_of(pair, 1)).z, odd);
#pragma unroll
    for (int plane = 0; plane < planes; plane += 2) {
      staged_->along[plane / 2][pair].planes[odd] = {first[plane] * along_scale,
                                                     second[plane] * along_scale};
    }
  }

  __device__ __forceinline__ void add(const Table& table, int first, int end) {
    const unsigned pair = first / 2 + quarter();
    Cursor cursor{&staged_->points[2 * pair],
                  &staged_->along[0][pair],
                  {slot_of(pair, 0) - first, slot_of(pair, 1) - first}};
    int left = end - (first & ~1);
#pragma unroll 1
    for (; left > 8; left -= 16) add_slices<2>(table, cursor, end - first);
    if (left > 0) add_slices<1>(table, cursor, end - first);
  }

  /// Adds the planes of the tile's first step to the grid, and makes room for those of a new one.
  __device__ __forceinline__ void advance(const Tiling& tiling, int step,
                                          const GridSums<float>& grids, const Destination& to) {
    Finished finished;
    const auto take_planes = [&](int first) {
#pragma unroll
      for (int index = 0; index < 4 * lines * step_planes; ++index) {
        const int plane = index / 4 / lines;
        const int line = index / 4 % lines;
        take(finished[plane][line][index % 4],
             Dimensions == 3 ? sums_[first + plane][index % 2][(index & 2) + line]
                             : sums_[first + plane][0][index % 4],
             to_grid_);
      }
    };
    if constexpr (Dimensions == 3) {
      at_constant<depth>(static_cast<unsigned>(step) % depth,
                         [&](int turn) { take_planes(turn * step_planes); });
    } else {
      take_planes(0);
#pragma unroll
      for (int index = 0, later = 4 * step_planes; index < numbers; ++index, ++later)
        number(index) = later < numbers ? number(min(later, numbers - 1)) : 0;
    }
    if (!to.precise) {
      flush<false>(tiling, step, finished, grids, to.start);
      if (Dimensions == 2 && grids.prefetches) {
        const unsigned plane = first_plane_ + (step + 2) * step_planes + row() % 4;
        prefetch(grids.cells + to.start + plane_start(tiling, plane) + offsets_[0]);
      }
    } else {
      flush<true>(tiling, step, finished, grids, to.start);
    }
  }

  __device__ __forceinline__ float& number(int index) {
    return sums_[index / (4 * lines)][index / 4 % lines][index % 4];
  }

 private:
  static constexpr int pairs = chunk_points / 2;
  /// In 3D the columns are products of two weights, which need the range too.
  static constexpr float along_scale = Dimensions == 3 ? HalfScale::limit / 2 : 1;

  struct alignas(16) TwoPlanes {
    Halves planes[2];
  };
  struct alignas(16) Point {
    Pair<float> values[vectors];
    unsigned x, y;  ///< See `TapTable::Starts`.
  };
  /// A slice may reach four pairs past the chunk, and finds zeros there.
  struct Staged {
    TwoPlanes along[divide_up(planes, 2)][pairs + 4];  ///< The weights on the slowest axis.
    Point points[2 * (pairs + 4)];                     ///< See `slot_of`.
  };
  /// A lane's next pair of points.
  struct Cursor {
    const Point* points;
    const TwoPlanes* along;
    unsigned ranks[2];  ///< Within the run.
  };
  using Finished = float[step_planes][lines][4];

  static __device__ __forceinline__ Staged& shared_memory() {
    __shared__ Staged memory;
    return memory;
  }

  [[nodiscard]] __device__ __forceinline__ unsigned quarter() const { return lane_ % 4; }
  [[nodiscard]] __device__ __forceinline__ unsigned row() const { return lane_ / 4; }

  /// Some pairs are swapped, so that any four in a row start in different banks of the table.
  static __device__ __forceinline__ unsigned slot_of(unsigned pair, unsigned point) {
    return 2 * pair + (point ^ (pair / 2 & 1));
  }

  /// Adds eight points for each slice, but for those outside the run of `count`.
  template <int Slices>
  __device__ __forceinline__ void add_slices(const Table& table, Cursor& cursor, unsigned count) {
    Halves rows[lines][Slices][2];
    Halves columns[Slices];
#pragma unroll
    for (int slice = 0; slice < Slices; ++slice) {
      Pair<float> across[2][2];  // [x][point]
      float column[2];
#pragma unroll
      for (int which = 0; which < 2; ++which) {
        const Point& point = cursor.points[8 * slice + which];
        const Point copy = point;
        const Pair<float> value = Dimensions == 3 ? copy.values[0] : Pair<float>{1, 0};
        for (int x = 0; x < 2; ++x) across[x][which] = value * table.weights(copy.x, x_)[x];
        column[which] =
            Dimensions == 3 ? table.weights(copy.y, row())[0] : (&point.values[0].real)[row()];
        if (cursor.ranks[which] + 8 * slice >= count) column[which] = 0;
      }
      for (int x = 0; x < 2; ++x) {
        rows[0][slice][x] = {across[x][0].real, across[x][1].real};
        if constexpr (Dimensions == 3)
          rows[1][slice][x] = {across[x][0].imaginary, across[x][1].imaginary};
      }
      columns[slice] = {column[0], column[1]};
    }
#pragma unroll
    for (int even = 0; even < planes; even += 2) {
      TwoPlanes weights[Slices];
      for (int slice = 0; slice < Slices; ++slice)
        weights[slice] = cursor.along[even / 2 * (pairs + 4) + 4 * slice];
#pragma unroll
      for (int plane = even; plane < min(even + 2, planes); ++plane) {
        Halves weighted[Slices];
        for (int slice = 0; slice < Slices; ++slice)
          weighted[slice] = columns[slice] * weights[slice].planes[plane - even];
#pragma unroll
        for (int part = 0; part < lines; ++part) {
          float product[4] = {};
          multiply_add(Coarse ? sums_[plane][part] : product, rows[part], weighted);
          for (int index = 0; index < 4 && !Coarse; ++index)
            sums_[plane][part][index] += product[index];
        }
      }
    }
    cursor = {cursor.points + 8 * Slices,
              cursor.along + 4 * Slices,
              {cursor.ranks[0] + 8 * Slices, cursor.ranks[1] + 8 * Slices}};
  }

  template <bool Precise>
  __device__ __forceinline__ void flush(const Tiling& tiling, int step, const Finished& finished,
                                        const GridSums<float>& grids,
                                        std::uint64_t grid_start) const {
#pragma unroll
    for (int plane = 0; plane < step_planes; ++plane) {
      const std::uint64_t start = plane_start(tiling, first_plane_ + step * step_planes + plane);
#pragma unroll
      for (int line = 0; line < lines; ++line) {
        const std::uint64_t cell = start + offsets_[line];
        grids.add_cells<Precise>(grid_start, cell, cell + 1, finished[plane][line]);
      }
    }
  }

  /// [plane][part][2 x + line] in 3D, and [plane][0][2 x + part] in 2D.
  float sums_[planes][lines][4] = {};
  HalfScale scales_[vectors];
  float to_grid_ = HalfScale().inverse() / along_scale;  ///< For the lane's own sums.
  Staged* staged_;
  unsigned lane_;
  int x_;  ///< Of the first of its two cells, within the tile.
  unsigned first_plane_;
  unsigned offsets_[lines];
};

}  // namespace nufft::cuda
