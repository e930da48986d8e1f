#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "plan/grid_plan.hpp"

namespace nufft {

/// The cells that a CPU kernel holds in registers: `rows` rows of `vectors` SIMD vectors.
struct RegisterShape {
  int rows = 1;
  int vectors = 1;

  bool operator==(const RegisterShape&) const = default;
};

/// The shapes that are compiled for vectors of this size. Those of one row serve 1D.
template <int VectorBytes>
inline constexpr auto register_shapes = std::to_array<RegisterShape>({{1, 2}, {4, 2}});
template <>
inline constexpr auto register_shapes<32> = std::to_array<RegisterShape>(
    {{1, 1}, {1, 2}, {1, 3}, {1, 4}, {1, 5}, {1, 6}, {4, 1}, {4, 2}, {5, 2}, {6, 2}, {4, 3}});
template <>
inline constexpr auto register_shapes<64> = std::to_array<RegisterShape>({{1, 1},
                                                                          {1, 2},
                                                                          {1, 3},
                                                                          {1, 4},
                                                                          {4, 1},
                                                                          {6, 1},
                                                                          {8, 1},
                                                                          {10, 1},
                                                                          {6, 2},
                                                                          {8, 2},
                                                                          {10, 2},
                                                                          {6, 3},
                                                                          {7, 3},
                                                                          {5, 4},
                                                                          {6, 4}});

/// In 3D, the planes whose cells are in registers together. Two share each weight of a row, and
/// give interpolation two sums that need not wait for each other.
constexpr int planes_at_once(RegisterShape shape, int vector_bytes) {
  return vector_bytes == 64 && shape.rows * shape.vectors <= 12 ? 2 : 1;
}

/// Whether interpolation in 2D and 3D reads each point's cells from the cache, and not from a block
/// in registers. Those of AVX2 hold too little of a footprint, and it loads as fast as it
/// multiplies.
constexpr bool interpolates_by_points(int vector_bytes) { return vector_bytes == 32; }

/// No footprint is longer than this, and no block.
inline constexpr int max_footprint = 24;
inline constexpr int max_block = 8;
/// No tile spans more planes than this.
inline constexpr int max_tile_planes = 128;

/// The most points of a tile that are sorted together: few enough that a set has many segments to
/// share among threads, however its points cluster.
constexpr std::int64_t longest_segment(std::int64_t points_per_set) {
  return std::clamp<std::int64_t>(points_per_set / 64, 2048, 32768);
}
/// The most vectors that share the work on windows, and the bytes that their buffers may take.
inline constexpr std::int64_t max_group = 8;
inline constexpr std::int64_t group_bytes = 1 << 20;

/// Whether a shape can be of use to a precision, whose windows are at most `widest` wide.
constexpr bool shape_suits(RegisterShape shape, int cells_per_vector, int widest) {
  return (shape.vectors - 1) * cells_per_vector <= widest;
}

/// One axis of the fine grid, cut into tiles, and those into blocks. Points whose windows start in
/// one block are gridded together, in registers, over the block's footprint.
struct TileAxis {
  std::int64_t cells = 1;
  /// Even on an axis with a window, so that two colours alternate all the way round.
  std::int64_t tiles = 1;
  int edge = 1;       ///< Cells per tile. The last may have fewer, but no fewer than `halo`.
  int halo = 0;       ///< Cells by which windows reach past a tile.
  int block = 1;      ///< Cells per block.
  int footprint = 1;  ///< At least block + halo.

  [[nodiscard]] int blocks() const { return divide_up(edge, block); }
  /// Cells of a tile's buffer.
  [[nodiscard]] int extent() const { return (blocks() - 1) * block + footprint; }
};

/// How the CPU grids. A 2D grid is one plane and a 1D grid one row, so the plan's axes are the last
/// `dimensions` of these three. A stack is 2D too, with a plane of tiles for each partition.
struct CpuTiling {
  static constexpr int plane_axis = 0, row_axis = 1, column_axis = 2;

  int dimensions = 0;
  int width = 0;
  std::array<TileAxis, max_dimensions> axes{};
  RegisterShape shape{};
  int visit_planes = 1;  ///< See `planes_at_once`.
  /// For dense points in 1D: by a polynomial for each cell, in place of `shape`.
  bool interpolates_by_cells = false;
  bool spreads_by_cells = false;
  int row_pitch = 0;  ///< In cells, within a tile's buffer.
  int plane_pitch = 0;
  double cycles_per_point = 0;  ///< The estimate by which `shape` and the blocks were chosen.

  [[nodiscard]] int first_axis() const { return max_dimensions - dimensions; }
  /// The first of the axes that the fine grid has.
  [[nodiscard]] int first_grid_axis() const {
    return axes[plane_axis].cells > 1 ? plane_axis : first_axis();
  }
  [[nodiscard]] std::int64_t tile_count() const {
    return axes[0].tiles * axes[1].tiles * axes[2].tiles;
  }
  [[nodiscard]] std::int64_t blocks_per_tile() const {
    return std::int64_t{axes[0].blocks()} * axes[1].blocks() * axes[2].blocks();
  }
  [[nodiscard]] std::int64_t buffer_cells() const {
    return std::int64_t{axes[plane_axis].extent()} * plane_pitch;
  }
};

/// Whether values in random order are best copied into their tiles' buckets in a pass of its own.
/// That pass keeps one cache line open for each tile, where fetching values one by one would miss
/// the cache every time.
bool is_worth_bucketing(const CpuTiling& tiling, bool is_double, std::int64_t points,
                        std::int64_t sets);

/// The cheapest tiling for `points` points per grid. It does not depend on the number of threads,
/// which is why results do not either.
CpuTiling choose_cpu_tiling(const GridPlan& plan, bool is_double, std::int64_t points,
                            int vector_bytes);

}  // namespace nufft
