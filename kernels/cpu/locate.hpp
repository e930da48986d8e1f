#pragma once

#include <array>
#include <cstdint>

#include "nufft/points.hpp"
#include "plan/cpu_tiling.hpp"
#include "plan/stack.hpp"

namespace nufft::cpu {

/// Numbers the blocks of a tile in the order in which kernels visit them: by rows, then columns,
/// and fastest by planes.
inline std::array<int, max_dimensions> bin_strides(const CpuTiling& tiling) {
  const int planes = tiling.axes[CpuTiling::plane_axis].blocks();
  return {1, planes * tiling.axes[CpuTiling::column_axis].blocks(), planes};
}

template <typename Real>
struct LocatedBatch {
  static constexpr int capacity = 256;

  int count = 0;
  bool tiles_only = false;
  alignas(64) std::int64_t tiles[capacity];
  alignas(64) std::uint32_t bins[capacity];  ///< Within the tile, as `bin_strides` numbers them.
  /// On the plan's axes, packed as in SegmentView.
  alignas(64) Bits<Real> coordinates[max_dimensions][capacity];
};

/// Finds the tiles of points, and their places within them.
template <typename Real>
struct Locator {
  Locator(const Points& all_points, const GridPlan& grid_plan, const CpuTiling& grid_tiling,
          const StackAxis& stack_axis)
      : points(all_points), plan(grid_plan), tiling(grid_tiling), stack(stack_axis) {
    for (int axis = 0; axis < plan.dimensions; ++axis) maps[axis] = plan.cell_map(axis);
  }

  /// Fills in `batch.count` points from `first` on. Returns false if a coordinate is not usable,
  /// or misses its partition.
  bool locate(std::int64_t first, LocatedBatch<Real>& batch) const;

  Points points;
  GridPlan plan;
  CpuTiling tiling;
  StackAxis stack;
  std::array<CellMap, max_dimensions> maps{};
};

}  // namespace nufft::cpu
