#pragma once

// How the GPU cuts up a fine grid.
//
// A block of threads holds a tile of cells in registers and sweeps it along the slowest axis, z, a
// step of a few planes at a time. The points whose windows start in one bin of the cross-section
// (x, y) lie wholly within that bin's tile, so neighbouring tiles overlap by width - 1 cells. A
// column is one bin over one slab of planes. A 1D grid is swept as if each bin were a plane.

#include <cstdint>

#include "nufft/macros.hpp"
#include "plan/grid_plan.hpp"

namespace nufft {

/// Kernels are compiled for a few capacities, and each takes any width up to its own.
NUFFT_HOST_DEVICE constexpr int tile_capacity(bool is_double, int width) {
  if (!is_double) return width > 7 ? 8 : width | 1;
  return width > 13 ? 16 : width < 5 ? 5 : width | 1;
}

/// The widest window for which the tensor cores can take floats as two halves: one warp must hold
/// the tile. In 1D that would gain nothing.
NUFFT_HOST_DEVICE constexpr int widest_for_halves(int dimensions) {
  return dimensions == 1 ? 0 : dimensions == 2 ? max_width<float> : max_width<float> - 1;
}

/// Whether they can work in double. In 3D single, the sums of one warp would not fit its registers.
NUFFT_HOST_DEVICE constexpr bool has_double_tensor_tiles(int dimensions, bool is_double,
                                                         int width) {
  return is_double || dimensions < 3 || width > widest_for_halves(3);
}

/// A warp holds 16 cells along x by `quads` groups of 4 along y by `layers` planes. With no y axis
/// the groups of 4 lie along z, one to a layer.
struct TileShape {
  int warps_x = 1;
  int warps_y = 1;
  int quads = 1;
  int layers = 1;
  int layer_planes = 1;
  int step_planes = 1;

  [[nodiscard]] NUFFT_HOST_DEVICE constexpr int warps() const { return warps_x * warps_y; }
  [[nodiscard]] NUFFT_HOST_DEVICE constexpr int cells_x() const { return 16 * warps_x; }
  [[nodiscard]] NUFFT_HOST_DEVICE constexpr int cells_y() const {
    return 4 * quads * warps_y / layer_planes;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE constexpr int planes() const { return layers * layer_planes; }
};

/// Tiles that overlap less, for sparse points in 3D double. There the time goes to the cells that
/// tiles move, and not to the products for each point, of which a tall tile has up to twice as
/// many.
NUFFT_HOST_DEVICE constexpr bool has_tall_tiles(int dimensions, bool is_double, int capacity) {
  return dimensions == 3 && is_double && capacity >= 9 && capacity <= 13;
}

NUFFT_HOST_DEVICE constexpr TileShape tile_shape(int dimensions, int capacity,
                                                 bool is_tall = false) {
  const int warps_x = capacity > 13 ? 2 : 1;
  if (dimensions < 3) {
    const int depth = dimensions == 1 ? 1 : capacity;
    return {.warps_x = warps_x, .layers = (depth + 6) / 4, .layer_planes = 4, .step_planes = 4};
  }
  const bool one_warp = capacity <= 7;
  const int warps_y = one_warp ? 1 : capacity <= 9 ? 3 : capacity <= 13 ? 4 : 5;
  return {.warps_x = warps_x,
          .warps_y = !is_tall         ? warps_y
                     : capacity <= 11 ? 6
                                      : 8,
          .quads = one_warp ? 2 : 1,
          .layers = capacity / 2 * 2 + 2,
          .step_planes = 2};
}

/// A sorted point has a word per axis, with its cell within its column above its fraction. In 1D
/// that is its plane, and below it this many bits of its cell within the plane.
template <typename Real>
inline constexpr int line_bits = sizeof(Real) == 4 ? 4 : 5;

/// In 3D two words can hold all three, with fractions of so many bits.
constexpr int packed_fraction_bits(bool is_double) { return is_double ? 36 : 16; }
constexpr double packed_quantum(bool is_double) {
  return 1 / static_cast<double>(std::int64_t{1} << packed_fraction_bits(is_double));
}

/// The widest window of a tile 16 cells across.
inline constexpr int max_patch_width = 13;

/// Vectors of a batch that can share each evaluation of a window.
inline constexpr int group_vectors = 4;

/// Whether so many vectors repay the tensor cores' work on whole groups.
constexpr bool fills_group(std::int64_t vectors) { return vectors >= group_vectors - 1; }

inline constexpr int max_slab_planes = 128;

/// Along x. An even bin keeps tiles on 16-byte boundaries in single precision, and 32-byte ones in
/// double.
NUFFT_HOST_DEVICE constexpr int bin_cells(int tile_cells, int width) {
  return (tile_cells - width + 1) / 2 * 2;
}

struct Tiling {
  int dimensions = 0;
  int point_words = 0;  ///< One for each axis, or 2 where they are packed.
  int width = 0;
  int capacity = 0;
  bool is_tall = false;
  TileShape shape{};
  int bin_x = 1, bin_y = 1;    ///< Cells.
  int bins_x = 1, bins_y = 1;  ///< Across the grid.
  int slab_planes = 0;         ///< A power of two.
  int slabs = 0;
  int planes = 0;
  int cells_x = 1, cells_y = 1;  ///< Of one plane; 1D grids wrap as a whole instead.
  std::int64_t plane_pitch = 0;
  std::int64_t grid_cells = 0;
  int partitions = 1;  ///< Grids to a vector, where the points lie in a stack.

  [[nodiscard]] NUFFT_HOST_DEVICE bool is_packed() const { return point_words < dimensions; }
  /// Of one grid.
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t columns() const {
    return std::int64_t{slabs} * bins_y * bins_x;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE int slab_steps() const { return slab_planes / shape.step_planes; }
  /// How many of a grid's points fall in one step of one column, on average.
  [[nodiscard]] double points_per_step(double points) const {
    return points / static_cast<double>(grid_cells) * bin_x * bin_y * shape.step_planes;
  }
};

Tiling make_tiling(const GridPlan& plan, bool is_double, bool is_tall = false);

}  // namespace nufft
