#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "math/double_double.hpp"
#include "math/whole_numbers.hpp"
#include "nufft/macros.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// Coordinate `axis` of point `index`, which counts on through the sets.
NUFFT_HOST_DEVICE double coordinate_of(const Points& points, std::int64_t index, int axis) {
  const std::int64_t offset = index * points.stride;
  return points.is_double ? static_cast<const double*>(points.axes[axis])[offset]
                          : static_cast<const float*>(points.axes[axis])[offset];
}

/// Turns a stored coordinate x into cycles, (x - origin) cycles_per_unit.
struct CoordinateMap {
  double origin = 0;
  DoubleDouble cycles_per_unit{1, 0};
};

/// Beyond this many cycles from the origin, 106 bits no longer place a point well enough.
inline constexpr double max_cycles = 0x1p40;

/// False for a coordinate that is not finite or lies beyond `max_cycles`. The other functions here
/// take only usable ones.
NUFFT_HOST_DEVICE bool is_usable(double coordinate, const CoordinateMap& map) {
  return std::fabs((coordinate - map.origin) * map.cycles_per_unit.high) <= max_cycles;
}

NUFFT_HOST_DEVICE DoubleDouble to_cycles(double coordinate, const CoordinateMap& map) {
  return multiply(exact_sum(coordinate, -map.origin), map.cycles_per_unit);
}

/// Places coordinates on one axis of a fine grid.
struct CellMap {
  double origin = 0;
  DoubleDouble cells_per_unit{};
  std::int64_t whole_cells = 1;
  double cells = 1;
  double inverse_cells = 1;
  /// A sum with `rounder` is a multiple of the position's quantum. It is 0 where there is none.
  double rounder = 0;
  double rounder_less_half_width = 0;
};

/// See `GridPlan::position_quantum`.
inline CellMap make_cell_map(const CoordinateMap& map, std::int64_t cells, int width,
                             double quantum) {
  const auto length = static_cast<double>(cells);
  const double rounder = 0x1.8p52 * quantum;
  return {map.origin,
          multiply(map.cycles_per_unit, {length, 0}),
          cells,
          length,
          1 / length,
          rounder,
          rounder - width / 2.0};
}

/// An unsigned integer as wide as Real. Its low `fraction_bits` hold a point's place within its
/// cell, which leaves the high ones for a cell number within a tile.
template <typename Real>
using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
template <typename Real>
inline constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
template <typename Real>
inline constexpr Bits<Real> fraction_mask = (Bits<Real>{1} << fraction_bits<Real>)-1;

/// A point's window covers `width` cells from `cell` on, wrapping at the end of the axis. Tap i
/// lies i + f - width/2 cells from the point, where f = fraction / 2^fraction_bits.
template <typename Whole, typename Fraction>
struct Location {
  Whole cell;
  Fraction fraction;
};

/// From a coordinate less `map.origin`. Needs at least 2 `width` cells. Gives the same bits on the
/// host and the device. The results are signed integers that hold them, or doubles for loops that
/// are to be vectorised.
template <typename Real, typename Whole = std::int64_t, typename Fraction = Whole>
NUFFT_HOST_DEVICE Location<Whole, Fraction> locate(DoubleDouble offset, const CellMap& map) {
  const DoubleDouble position = multiply(offset, map.cells_per_unit);
  // Whole periods and whole cells come off the high part exactly.
  const double folded =
      std::fma(-nearest_whole(position.high * map.inverse_cells), map.cells, position.high);
  const double whole = nearest_whole(folded);
  const double edge =
      (((folded - whole) + position.low) + map.rounder_less_half_width) - map.rounder;
  const Whole cell = wrapping_sum(nearest_whole<Whole>(folded), next_whole<Whole>(edge));

  constexpr auto steps = static_cast<Fraction>(fraction_mask<Real>) + 1;
  const auto fraction = nearest_whole<Fraction>((next_whole(edge) - edge) * steps, natural_shift);
  return {cell + (cell < 0 ? static_cast<Whole>(map.whole_cells) : 0),
          fraction < steps ? fraction : steps - 1};
}

template <typename Real, typename Whole = std::int64_t>
NUFFT_HOST_DEVICE Location<Whole, Whole> locate(double coordinate, const CellMap& map) {
  return locate<Real, Whole>(exact_sum(coordinate, -map.origin), map);
}

/// 2 f - 1, exactly: the argument of the window's polynomials. Bits above the fraction are ignored.
template <typename Real>
NUFFT_HOST_DEVICE Real window_offset(Bits<Real> packed) {
  constexpr Bits<Real> two = Bits<Real>{1} << (8 * sizeof(Real) - 2);
  const Bits<Real> bits = (packed & fraction_mask<Real>) | two;
  Real value;
  std::memcpy(&value, &bits, sizeof value);
  return value - 3;
}

}  // namespace nufft
