// Plain loops over the shared mathematics, which the compiler vectorises once for each target.
#include "cpu/locate.hpp"

#include <algorithm>
#include <bit>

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
  for (int point = 0; point < count; ++point) coordinates[point] = from[point * stride];
}

bool all_usable(const double* coordinates, int count, const CoordinateMap map) {
  std::int64_t failures = 0;
  for (int point = 0; point < count; ++point)
    failures += is_usable(coordinates[point], map) ? 0 : 1;
  return failures == 0;
}

template <typename Real>
void locate_on_axis(const double* coordinates, int count, const CellMap map, const TileAxis& axis,
                    double* HWY_RESTRICT tiles, Bits<Real>* HWY_RESTRICT packed) {
  const auto tile_count = static_cast<double>(axis.tiles);
  const double edge = axis.edge;
  const double inverse_edge = 1 / edge;
  const double inverse_block = 1.0 / axis.block;
  const double unused_codes = (1 << axis.shift) - axis.block;
  for (int point = 0; point < count; ++point) {
    const auto [cell, fraction] = locate_in_doubles<Real>(coordinates[point], map);
    const double tile = quotient(cell, inverse_edge);
    const double local = cell - tile * edge;
    const double code = local + quotient(local, inverse_block) * unused_codes;
    tiles[point] = tiles[point] * tile_count + tile;
    packed[point] =
        static_cast<Bits<Real>>(to_integer(code) << fraction_bits<Real> | to_integer(fraction));
  }
}

template <typename Real>
bool locate_batch(const Locator<Real>& locator, std::int64_t first, LocatedBatch<Real>& batch) {
  alignas(64) double coordinates[LocatedBatch<Real>::capacity];
  alignas(64) double tiles[LocatedBatch<Real>::capacity] = {};
  const Points& points = locator.points;
  const int count = batch.count;
  for (int axis = 0; axis < locator.plan.dimensions; ++axis) {
    const GridAxis& grid_axis = locator.plan.axes[axis];
    const auto read = points.is_double ? read_coordinates<double> : read_coordinates<float>;
    read(points.axes[grid_axis.coordinate], first, points.stride, count, coordinates);
    if (!all_usable(coordinates, count, grid_axis.map)) return false;
    locate_on_axis<Real>(coordinates, count, locator.maps[axis],
                         locator.tiling.axes[locator.tiling.first_axis() + axis], tiles,
                         batch.coordinates[axis]);
  }
  for (int point = 0; point < count; ++point) {
    batch.tiles[point] = static_cast<std::int64_t>(to_integer(tiles[point]));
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
