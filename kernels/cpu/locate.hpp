#pragma once

#include <array>
#include <cstdint>

#include "nufft/points.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft::cpu {

template <typename Real>
struct LocatedBatch {
  static constexpr int capacity = 256;

  int count = 0;
  alignas(64) std::int64_t tiles[capacity];
  /// On the plan's axes, packed as in SegmentView.
  alignas(64) Bits<Real> coordinates[max_dimensions][capacity];
};

/// Finds the tiles of points, and their places within them.
template <typename Real>
struct Locator {
  Locator(const Points& all_points, const GridPlan& grid_plan, const CpuTiling& grid_tiling)
      : points(all_points), plan(grid_plan), tiling(grid_tiling) {
    for (int axis = 0; axis < plan.dimensions; ++axis) maps[axis] = plan.cell_map(axis);
  }

  /// Fills in `batch.count` points from `first` on. Returns false if a coordinate is not usable.
  bool locate(std::int64_t first, LocatedBatch<Real>& batch) const;

  Points points;
  GridPlan plan;
  CpuTiling tiling;
  std::array<CellMap, max_dimensions> maps{};
};

}  // namespace nufft::cpu
