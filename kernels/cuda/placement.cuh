#pragma once

// From a point's coordinates to the key that it is sorted by, and the words that kernels read.

#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

struct Placement {
  Tiling tiling;
  Points points;  ///< With its axes in the plan's order.
  CoordinateMap maps[max_dimensions];
  CellMap cell_maps[max_dimensions];
  double modes[max_dimensions];
  std::uint64_t inverse_bins[max_dimensions];  ///< 2^64 over the cells of a bin, rounded up.
  unsigned total;
  bool has_origin;  ///< Other than 0, on any axis.
  int step_keys;    ///< See `GpuPolicy`.
  StackAxis stack;  ///< Its coordinate is the last of `points`.

  /// Counting on through the columns, from a plane within the slab.
  template <int Dimensions>
  [[nodiscard]] __device__ __forceinline__ unsigned step_of(unsigned column, unsigned plane) const {
    constexpr unsigned step_planes = tile_shape(Dimensions, min_width).step_planes;
    return column * (tiling.slab_planes / step_planes) + plane / step_planes;
  }
  template <int Dimensions>
  [[nodiscard]] __device__ __forceinline__ unsigned key_of(unsigned column, unsigned plane,
                                                           unsigned x) const {
    return Dimensions == 3 || step_keys == 1
               ? step_of<Dimensions>(column, plane)
               : (column * tiling.slab_planes + plane) * tiling.bin_x + x;
  }
};

inline Placement make_placement(const GridPlan& plan, const Tiling& tiling, const Points& points,
                                int step_keys, const StackAxis& stack) {
  Placement placement{.tiling = tiling,
                      .points = points,
                      .total = static_cast<unsigned>(points.count * points.sets),
                      .has_origin = false,
                      .step_keys = step_keys,
                      .stack = stack};
  if (stack.partitions > 1) placement.points.axes[2] = points.axes[stack.coordinate];
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    placement.points.axes[axis] = points.axes[plan.axes[axis].coordinate];
    placement.maps[axis] = plan.axes[axis].map;
    placement.has_origin |= plan.axes[axis].map.origin != 0;
    placement.modes[axis] = static_cast<double>(plan.axes[axis].modes);
    placement.cell_maps[axis] = plan.cell_map(axis);
    placement.inverse_bins[axis] =
        ~std::uint64_t{0} / (axis == plan.dimensions - 1 ? tiling.bin_x : tiling.bin_y) + 1;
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
  unsigned column;
  unsigned step;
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
  // The usual origin saves a third of the arithmetic in double.
  DoubleDouble offsets[Dimensions];
  for (int axis = 0; axis < Dimensions; ++axis) offsets[axis] = {point.axes[axis], 0};
  if (placement.has_origin) {
    asm volatile("");  // Or the compiler would do both, and then select.
    for (int axis = 0; axis < Dimensions; ++axis)
      offsets[axis] = exact_sum(point.axes[axis], -placement.maps[axis].origin);
  }
  for (int axis = 0; axis < Dimensions; ++axis) {
    const CellMap& map = placement.cell_maps[axis];
    placed.usable &= is_usable(offsets[axis].high, {0, placement.maps[axis].cycles_per_unit});
    // Only in 1D is an axis longer than 2^30.
    using Cell = std::conditional_t<Dimensions == 1, unsigned long long, unsigned>;
    const auto [cell, fraction] =
        locate<Real, std::make_signed_t<Cell>, std::make_signed_t<Bits<Real>>>(offsets[axis], map);
    // An unusable point still needs a key within range, and words that give the same key.
    const Cell first = min(static_cast<Cell>(cell), static_cast<Cell>(map.whole_cells - 1));
    placed.cells[axis] = static_cast<std::int64_t>(first);
    auto bin = static_cast<unsigned>(first);
    unsigned within = 0;
    if (axis > 0 || Dimensions == 1) {
      bin = static_cast<unsigned>(__umul64hi(first, placement.inverse_bins[axis]));
      within = static_cast<unsigned>(first) -
               bin * (axis == Dimensions - 1 ? tiling.bin_x : tiling.bin_y);
    }
    x = within;
    if (axis == 0) {
      plane = bin & (tiling.slab_planes - 1);
      within |= plane << (Dimensions == 1 ? line_bits<Real> : 0);
      placed.column = set * tiling.slabs + (bin >> (__ffs(tiling.slab_planes) - 1));
    } else {
      placed.column =
          placed.column * (axis == Dimensions - 1 ? tiling.bins_x : tiling.bins_y) + bin;
    }
    placed.words[axis] = Bits<Real>{within} << fraction_bits<Real> |
                         (static_cast<Bits<Real>>(fraction) & fraction_mask<Real>);
  }
  if constexpr (Dimensions == 3) {
    if (tiling.is_packed()) PackedWords<Real>(tiling.is_tall).pack(placed.words);
  }
  placed.step = placement.step_of<Dimensions>(placed.column, plane);
  placed.key = placement.key_of<Dimensions>(placed.column, plane, x);
  placed.usable = placed.usable && in_partition;
  return placed;
}

}  // namespace nufft::cuda
