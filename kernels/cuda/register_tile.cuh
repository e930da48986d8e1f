#pragma once

// What spreading and interpolation by tiles share: which cells of a tile each thread holds, and how
// the sorted points fall into runs. Registers can only be named by constants, which explains most
// of the loops here.

#include <cuda_pipeline_primitives.h>

#include <type_traits>
#include <utility>

#include "cuda/complex.cuh"
#include "cuda/launch.cuh"
#include "cuda/sorted_points.cuh"
#include "cuda/tensor_cores.cuh"

namespace nufft::cuda {

template <typename To, typename From>
__device__ __forceinline__ Pair<To> convert(Pair<From> value) {
  return {static_cast<To>(value.real), static_cast<To>(value.imaginary)};
}

/// No window passes the end of an axis by a whole length. A tile may, on a small grid; its cells
/// there have no weight, and any place within the grid does for them.
template <typename Index>
__device__ __forceinline__ Index wrap_once(Index index, Index length, Index from_end) {
  return index < length ? index : min(index - length, length - from_end);
}

/// Where a plane of a tile starts in a grid of two or three dimensions.
__device__ __forceinline__ std::uint64_t plane_start(const Tiling& tiling, unsigned plane) {
  return std::uint64_t{wrap_once<unsigned>(plane, tiling.planes, 1)} *
         static_cast<unsigned>(tiling.plane_pitch);
}

/// Where a row of a tile starts within a plane of a grid of three dimensions.
__device__ __forceinline__ int row_start(const Tiling& tiling, const Column& column, int y) {
  return wrap_once(column.y + y, tiling.cells_y, 1) * tiling.cells_x;
}

/// Where a cell of a tile lies within a row of the grid. An even one stays even.
__device__ __forceinline__ int place_in_row(const Tiling& tiling, const Column& column, int x) {
  return wrap_once(column.x + x, tiling.cells_x, 2);
}

/// Where a cell of a tile lies within a plane of a grid of two or three dimensions.
template <int Dimensions>
__device__ __forceinline__ int place_in_plane(const Tiling& tiling, const Column& column, int y,
                                              int x) {
  return (Dimensions == 3 ? row_start(tiling, column, y) : 0) + place_in_row(tiling, column, x);
}

/// The steps whose planes are on their way to a tile. Where points are sparse, one step's work is
/// shorter than the wait for memory.
inline constexpr int steps_under_way = 2;

/// Brings a tile that is `Depth` steps deep from step `at` to `step`. `fetch(s)` asks for the
/// planes that follow the tile at step s, and `receive` takes in those for `at` once they have
/// arrived.
template <int Depth, typename Fetch, typename Receive>
__device__ __forceinline__ void slide_tile(int& at, int step, Fetch fetch, Receive receive) {
  if (step - at > Depth) {
    at = step - Depth;
    __pipeline_wait_prior(0);
    for (int ahead = 0; ahead < steps_under_way; ++ahead) fetch(at + ahead);
  }
#pragma unroll 1
  for (; at < step; ++at) {
    __pipeline_wait_prior(steps_under_way - 1);
    __syncwarp();
    receive();
    fetch(at + steps_under_way);
  }
}

/// Adds lanes `distance` apart. The lower of the two gets the sum of `low`, the other of `high`.
template <typename Real>
__device__ __forceinline__ Real fold(Real low, Real high, int distance) {
  const bool upper = (threadIdx.x & distance) != 0;
  return (upper ? high : low) + __shfl_xor_sync(whole_warp, upper ? low : high, distance);
}

/// Calls `function` with an index below `Count` as a constant, which can then name a register.
template <int Count, typename Function>
__device__ __forceinline__ void at_constant(unsigned index, Function function) {
  [&]<int... Indices>(std::integer_sequence<int, Indices...>) {
    static_cast<void>(
        ((index == Indices && (function(std::integral_constant<int, Indices>{}), true)) || ...));
  }(std::make_integer_sequence<int, Count>{});
}

/// Moves a sum out of a ring, and clears it. As plain assignments these make the compiler copy the
/// whole ring at each step.
__device__ __forceinline__ void take(float& to, float& sum, float factor) {
  asm volatile("mul.f32 %0, %1, %2; mov.f32 %1, 0f00000000;" : "=&f"(to), "+f"(sum) : "f"(factor));
}
__device__ __forceinline__ void take(float& to, float& sum) {
  asm volatile("add.f32 %0, %1, 0f00000000; mov.f32 %1, 0f00000000;" : "=f"(to), "+f"(sum));
}
__device__ __forceinline__ void take(double& to, double& sum) {
  asm volatile("mov.f64 %0, %1; mov.f64 %1, 0d0000000000000000;" : "=d"(to), "+d"(sum));
}

/// In single precision, the first of the two cells along x that a row of the tensor cores' lanes
/// holds. Rows 2 k and 2 k + 1 reach memory together, so their cells are to fill one sector.
__device__ __forceinline__ int paired_x(const Column& column, unsigned row) {
  return static_cast<int>((2 * row + (column.x & 2)) % 16);
}

/// Which cells of a tile a thread holds, in the pattern of the tensor cores' operands: two along x
/// for each of its quads and layers. The portable kernels use the same pattern.
template <typename Real, int Dimensions, int Capacity, bool Tall, bool Spreading>
struct TileThread {
  static constexpr TileShape shape = tile_shape(Dimensions, Capacity, Tall);
  static constexpr int quads = shape.quads;
  static constexpr int layers = shape.layers;
  static constexpr int step_layers = shape.step_planes / shape.layer_planes;
  /// Steps until the tile holds none of its present planes.
  static constexpr int depth = layers / step_layers;
  /// In 3D moving the layers up at each step would cost too much, so they take turns instead.
  static constexpr bool is_ring = Dimensions == 3;
  /// In single precision the two cells are neighbours, and move as one 16-byte word.
  static constexpr int x_gap = sizeof(Real) == 4 ? 1 : 8;

  __device__ TileThread(const Tiling& tiling, const Column& column,
                        unsigned as_lane = threadIdx.x % warp_size)
      : warp(shape.warps() == 1 ? 0 : static_cast<int>(threadIdx.x / warp_size)),
        lane(static_cast<int>(as_lane)),
        x(warp % shape.warps_x * 16 + (Spreading && x_gap == 1 ? paired_x(column, as_lane / 4)
                                                               : lane / 4 * (x_gap == 1 ? 2 : 1))),
        first_y(warp / shape.warps_x * 4 * quads),
        first_plane_(static_cast<unsigned>(column.plane) + (Dimensions == 3 ? 0 : lane % 4)) {
    for (int quad = 0; quad < quads; ++quad) {
      for (int x_index = 0; x_index < 2; ++x_index) {
        const int across = x + x_index * x_gap;
        offsets_[quad][x_index] =
            Dimensions == 1
                ? column.x + across
                : place_in_plane<Dimensions>(tiling, column, first_y + 4 * quad + lane % 4, across);
      }
    }
  }

  /// Where in the grid the thread's plane of a layer starts, with the tile at `step`.
  [[nodiscard]] __device__ __forceinline__ std::uint64_t plane(const Tiling& tiling, int step,
                                                               int layer, int further = 0) const {
    const unsigned index =
        first_plane_ + step * shape.step_planes + layer * shape.layer_planes + further;
    return Dimensions == 1 ? std::uint64_t{index} * static_cast<unsigned>(tiling.plane_pitch)
                           : plane_start(tiling, index);
  }
  [[nodiscard]] __device__ __forceinline__ std::uint64_t cell(const Tiling& tiling,
                                                              std::uint64_t plane, int quad,
                                                              int x_index) const {
    const std::uint64_t index = plane + offsets_[quad][x_index];
    return Dimensions == 1 ? wrap_once<std::uint64_t>(index, tiling.grid_cells, 2) : index;
  }

  /// Calls `function` with the first layer of the ring that holds a step's planes, as a constant.
  template <typename Function>
  static __device__ __forceinline__ void at_ring_layer(int step, Function function) {
    at_constant<depth>(static_cast<unsigned>(step + depth) % depth, [&](auto turn) {
      function(std::integral_constant<int, decltype(turn)::value * step_layers>{});
    });
  }

  int warp;
  int lane;
  int x;        ///< Of the first of its two cells, within the tile.
  int first_y;  ///< Of its warp, within the tile.

 private:
  unsigned first_plane_;
  unsigned offsets_[quads][2] = {};
};

/// The run of a chunk's points, from slot `first` on, that share a step.
struct Run {
  int step;
  int end;
};

/// Each lane gives the step of its own slot.
__device__ __forceinline__ Run find_run(int lane_step, int first, int count) {
  const int step = __shfl_sync(whole_warp, lane_step, first);
  return {step, min(__popc(__ballot_sync(whole_warp, lane_step <= step)), count)};
}

/// Blocks to keep on a multiprocessor, if each thread is to have this many registers.
constexpr int resident_blocks(int warps, int registers) {
  return std::clamp(16384 / (round_up(registers, 8) * warp_size) * 4 / warps, 1,
                    most_resident_blocks);
}

}  // namespace nufft::cuda
