#pragma once

// From a point's coordinates to the key that it is sorted by, and the words that kernels read.

#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

struct Placement {
  Tiling tiling;
  Points points;  ///< With its axes in the plan's order.
  CoordinateMap maps[max_dimensions];
  CellMap cell_maps[max_dimensions];
  double inverse_bins[max_dimensions];  ///< 1 over the cells of a bin.
  unsigned total;
  bool by_cell;
  StackAxis stack;  ///< Its coordinate is the last of `points`.
};

inline Placement make_placement(const GridPlan& plan, const Tiling& tiling, const Points& points,
                                bool by_cell, const StackAxis& stack) {
  Placement placement{.tiling = tiling,
                      .points = points,
                      .total = static_cast<unsigned>(points.count * points.sets),
                      .by_cell = by_cell,
                      .stack = stack};
  if (stack.partitions > 1) placement.points.axes[2] = points.axes[stack.coordinate];
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    placement.points.axes[axis] = points.axes[plan.axes[axis].coordinate];
    placement.maps[axis] = plan.axes[axis].map;
    placement.cell_maps[axis] = plan.cell_map(axis);
    placement.inverse_bins[axis] =
        1.0 / (axis == plan.dimensions - 1 ? tiling.bin_x : tiling.bin_y);
  }
  return placement;
}

template <int Dimensions>
struct Coordinates {
  double axes[Dimensions];
  double across_stack;
};

/// Starts every load before it waits for any.
template <int Dimensions, int Count>
__device__ __forceinline__ void read_points(const Placement& placement,
                                            const unsigned (&indices)[Count],
                                            Coordinates<Dimensions> (&points)[Count]) {
  const auto read_as = [&](bool is_double, bool is_stack) {
    Points known = placement.points;
    known.is_double = is_double;
#pragma unroll
    for (int point = 0; point < Count; ++point) {
      for (int axis = 0; axis < Dimensions; ++axis)
        points[point].axes[axis] = coordinate_of(known, indices[point], axis);
      points[point].across_stack = is_stack ? coordinate_of(known, indices[point], 2) : 0;
    }
  };
  const bool is_stack = Dimensions == 2 && placement.tiling.partitions > 1;
  if (placement.points.is_double) {
    read_as(true, is_stack);
  } else if (is_stack) {
    read_as(false, true);
  } else {
    read_as(false, false);
  }
}

template <typename Real, int Dimensions>
struct Placed {
  unsigned key;
  Bits<Real> words[Dimensions];
  std::int64_t cells[Dimensions];
  bool usable;
};

template <typename Real, int Dimensions>
__device__ __forceinline__ Placed<Real, Dimensions> place_point(
    const Placement& placement, unsigned index, const Coordinates<Dimensions>& point) {
  const Tiling& tiling = placement.tiling;
  Placed<Real, Dimensions> placed{.usable = true};
  bool in_partition = true;
  unsigned set =
      placement.points.sets == 1 ? 0 : index / static_cast<unsigned>(placement.points.count);
  if (Dimensions == 2 && tiling.partitions > 1) {
    const int partition = find_partition(point.across_stack, placement.stack);
    in_partition = partition >= 0;
    set = set * tiling.partitions + max(partition, 0);
  }
  unsigned plane = 0;
  unsigned x = 0;
  for (int axis = 0; axis < Dimensions; ++axis) {
    placed.usable = placed.usable && is_usable(point.axes[axis], placement.maps[axis]);
    const Location<Real> location = locate<Real>(
        placed.usable ? point.axes[axis] : placement.maps[axis].origin, placement.cell_maps[axis]);
    placed.cells[axis] = location.cell;
    std::int64_t bin = placed.cells[axis];
    unsigned within = 0;
    if (axis > 0 || Dimensions == 1) {
      bin = as_integer(nearest_whole(
          fma(static_cast<double>(location.cell) + 0.5, placement.inverse_bins[axis], -0.5)));
      within = static_cast<unsigned>(placed.cells[axis] -
                                     bin * (axis == Dimensions - 1 ? tiling.bin_x : tiling.bin_y));
    }
    x = within;
    if (axis == 0) {
      plane = static_cast<unsigned>(bin & (tiling.slab_planes - 1));
      within |= plane << (Dimensions == 1 ? line_bits<Real> : 0);
      placed.key =
          set * tiling.slabs + static_cast<unsigned>(bin >> (__ffs(tiling.slab_planes) - 1));
    } else {
      placed.key = placed.key * (axis == Dimensions - 1 ? tiling.bins_x : tiling.bins_y) +
                   static_cast<unsigned>(bin);
    }
    placed.words[axis] = Bits<Real>{within} << fraction_bits<Real> | location.fraction;
  }
  const unsigned row = placed.key * tiling.slab_planes + plane;
  constexpr unsigned step_planes = tile_shape(Dimensions, min_width).step_planes;
  placed.key = placement.by_cell
                   ? row * tiling.bin_x + x
                   : placed.key * (tiling.slab_planes / step_planes) + plane / step_planes;
  placed.usable = placed.usable && in_partition;
  return placed;
}

}  // namespace nufft::cuda
