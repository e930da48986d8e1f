// Finds each point's cell on the fine grid, and its place within that cell.
//
// The arithmetic is that of math/coordinates.hpp, which the GPU shares. Here it runs in plain loops
// over a batch of points, with an array for each quantity, so that the compiler can vectorise it
// once for each instruction set.

#include "cpu/locate.hpp"

#include <algorithm>
#include <bit>

#include "backend/direct_sum.hpp"
#include "cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/locate.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

/// A whole number under 2^52, without the conversion that AVX2 lacks.
HWY_INLINE std::uint64_t to_integer(double whole) {
  return std::bit_cast<std::uint64_t>(whole + 0x1p52) & fraction_mask<double>;
}

HWY_INLINE double quotient(double whole, double inverse_divisor) {
  return std::floor((whole + 0.5) * inverse_divisor);
}

template <typename Coordinate>
void read_coordinates(const void* data, std::int64_t first, std::int64_t stride, int count,
                      double* HWY_RESTRICT coordinates) {
  const Coordinate* from = static_cast<const Coordinate*>(data) + first * stride;
  const auto read = [&](auto step) HWY_ATTR {
    for (int point = 0; point < count; ++point) coordinates[point] = from[point * step];
  };
  // The usual strides as constants, for vector loads.
  if (stride == 1) return read(std::integral_constant<std::int64_t, 1>());
  if (stride == 2) return read(std::integral_constant<std::int64_t, 2>());
  if (stride == 3) return read(std::integral_constant<std::int64_t, 3>());
  read(stride);
}

/// One axis of a batch, and the numbers that add up over the axes.
struct alignas(64) Lanes {
  static constexpr int capacity = LocatedBatch<float>::capacity;
  double cells[capacity];  ///< At first the coordinates.
  double fractions[capacity];
  double tiles[capacity];
  double bins[capacity];
};

template <typename Real>
bool find_cells(Lanes& lanes, int count, const CoordinateMap map, const CellMap cell_map) {
  // So narrow a type makes the compiler work on four vectors at once, which hides the latency of
  // this long chain of operations.
  std::uint16_t failures = 0;
  for (int point = 0; point < count; ++point) {
    failures += is_usable(lanes.cells[point], map) ? 0 : 1;
    const auto [cell, fraction] = locate<Real, double>(lanes.cells[point], cell_map);
    lanes.cells[point] = cell;
    lanes.fractions[point] = fraction;
  }
  return failures == 0;
}

/// Starts the tiles' numbers with the partitions. All points of a readout share theirs.
bool find_partitions(Lanes& lanes, int count, const StackAxis& stack) {
  for (int point = 0, partition = 0; point < count; ++point) {
    if (point == 0 || lanes.cells[point] != lanes.cells[point - 1])
      partition = find_partition(lanes.cells[point], stack);
    if (partition < 0) return false;
    lanes.tiles[point] = partition;
  }
  return true;
}

/// Finds only the tiles where `packed` is null.
template <typename Real>
void find_tiles(Lanes& lanes, int count, const CpuTiling& tiling, int index,
                Bits<Real>* HWY_RESTRICT packed) {
  const TileAxis& axis = tiling.axes[index];
  const auto tile_count = static_cast<double>(axis.tiles);
  const double edge = axis.edge;
  const double inverse_edge = 1 / edge;
  for (int point = 0; point < count; ++point) {
    const double tile = quotient(lanes.cells[point], inverse_edge);
    lanes.cells[point] -= tile * edge;
    lanes.tiles[point] = lanes.tiles[point] * tile_count + tile;
  }
  if (packed == nullptr) return;

  const double inverse_block = 1.0 / axis.block;
  const double block_cells = index == CpuTiling::plane_axis ? 0 : axis.block;
  const double stride = bin_strides(tiling)[index];
  for (int point = 0; point < count; ++point) {
    const double block = quotient(lanes.cells[point], inverse_block);
    lanes.bins[point] += block * stride;
    packed[point] = static_cast<Bits<Real>>(to_integer(lanes.cells[point] - block * block_cells)
                                                << fraction_bits<Real> |
                                            to_integer(lanes.fractions[point]));
  }
}

template <typename Real>
bool locate_batch(const Locator<Real>& locator, std::int64_t first, LocatedBatch<Real>& batch) {
  const Points& points = locator.points;
  const int count = batch.count;
  Lanes lanes;
  std::fill_n(lanes.tiles, count, 0);
  std::fill_n(lanes.bins, count, 0);
  const auto read = points.is_double ? read_coordinates<double> : read_coordinates<float>;
  if (locator.stack.partitions > 1) {
    read(points.axes[locator.stack.coordinate], first, points.stride, count, lanes.cells);
    if (!find_partitions(lanes, count, locator.stack)) return false;
  }
  for (int axis = 0; axis < locator.plan.dimensions; ++axis) {
    const GridAxis& grid_axis = locator.plan.axes[axis];
    read(points.axes[grid_axis.coordinate], first, points.stride, count, lanes.cells);
    if (!find_cells<Real>(lanes, count, grid_axis.map, locator.maps[axis])) return false;
    find_tiles<Real>(lanes, count, locator.tiling, locator.tiling.first_axis() + axis,
                     batch.tiles_only ? nullptr : batch.coordinates[axis]);
  }
  for (int point = 0; point < count; ++point) {
    batch.tiles[point] = static_cast<std::int64_t>(to_integer(lanes.tiles[point]));
    batch.bins[point] = static_cast<std::int32_t>(lanes.bins[point]);
  }
  return true;
}

}  // namespace

bool locate_single(const Locator<float>& locator, std::int64_t first, LocatedBatch<float>& batch) {
  return locate_batch(locator, first, batch);
}
bool locate_double(const Locator<double>& locator, std::int64_t first,
                   LocatedBatch<double>& batch) {
  return locate_batch(locator, first, batch);
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(locate_single);
HWY_EXPORT(locate_double);

template <typename Real>
bool Locator<Real>::locate(std::int64_t first, LocatedBatch<Real>& batch) const {
  if constexpr (std::is_same_v<Real, float>) {
    return HWY_DYNAMIC_DISPATCH(locate_single)(*this, first, batch);
  } else {
    return HWY_DYNAMIC_DISPATCH(locate_double)(*this, first, batch);
  }
}

template struct Locator<float>;
template struct Locator<double>;

}  // namespace nufft::cpu
#endif
