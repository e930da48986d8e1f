// Ranges over a square of any pixels, such as terrain, in single precision.
//
// A range in wavelengths needs double precision, but from one pulse of a block to another, the
// ranges of neighbouring pixels change almost alike. So each pixel's range is computed in double
// for one reference pulse, and each pulse's range for the middle of the square. What remains is a
// few radians, and is a quadratic in the pixel's offset from that middle. Its error is bounded for
// each square and block, and where the bound is too large every range is computed in double.

#pragma once

#include "fields/sar/library/kernels.hpp"

namespace nufft {

/// What a pixel keeps through a block of pulses.
struct LocalPixel {
  float x, y, z;  ///< Metres from the middle of the square.
  float phase, cell;
};

/// What a pulse adds to that. Phases are in the unit of `LocalFrame::turn`.
struct alignas(16) LocalQuadratic {
  std::int32_t middle_cell;  ///< Of the table; cells count from here.
  std::int32_t reach;        ///< No pixel is more cells than this from `middle_cell`.
  float cell, phase;
  float x, y, z, xx, xy, xz, yy, yz, zz;

  /// `start`, plus the terms that depend on where the pixel lies.
  [[nodiscard]] NUFFT_HOST_DEVICE float change_at(const LocalPixel& pixel, float start) const {
    const float by_x = std::fma(xx, pixel.x, std::fma(xy, pixel.y, std::fma(xz, pixel.z, x)));
    const float by_y = std::fma(yy, pixel.y, std::fma(yz, pixel.z, y));
    const float by_z = std::fma(zz, pixel.z, z);
    return std::fma(by_x, pixel.x, std::fma(by_y, pixel.y, std::fma(by_z, pixel.z, start)));
  }
  [[nodiscard]] NUFFT_HOST_DEVICE float phase_at(const LocalPixel& pixel) const {
    return change_at(pixel, pixel.phase + phase);
  }
  /// From the phase that `phase_at` gave.
  [[nodiscard]] NUFFT_HOST_DEVICE float cell_at(const LocalPixel& pixel, float whole_phase,
                                                float cells_per_phase) const {
    return std::fma(whole_phase, cells_per_phase, pixel.cell + cell);
  }
};

/// The pulse nearest after the middle, round the block, that is not skipped; or the first.
NUFFT_HOST_DEVICE const Pulse& reference_pulse(const Pulse* pulses, int count) {
  for (int step = 0; step < count; ++step) {
    const Pulse& pulse = pulses[(count / 2 + step) % count];
    if (pulse.amplitude != 0) return pulse;
  }
  return pulses[0];
}

/// One square as one block of pulses sees it. Positions are relative to the centre of the scene.
struct LocalFrame {
  const Antenna* reference;
  int antenna_count;
  RangeScale scale;
  Vector3 middle;
  double radius;  ///< No pixel is farther from the middle.
  double turn;    ///< One turn in the unit of phases.

  [[nodiscard]] NUFFT_HOST_DEVICE float cells_per_phase() const {
    return static_cast<float>(scale.cells_per_metre / (scale.turns_per_metre * turn));
  }

  /// By how many metres a pixel is farther than the middle, for the reference pulse.
  [[nodiscard]] NUFFT_HOST_DEVICE double depth_of(const Vector3& pixel) const {
    return range_change(reference, antenna_count, pixel) -
           range_change(reference, antenna_count, middle);
  }

  [[nodiscard]] NUFFT_HOST_DEVICE LocalPixel place(const Vector3& pixel, double depth) const {
    const Vector3 offset = pixel - middle;
    const auto phase = static_cast<float>(round_off(depth * scale.turns_per_metre).rest * turn);
    return {static_cast<float>(offset.x), static_cast<float>(offset.y),
            static_cast<float>(offset.z), phase,
            static_cast<float>(depth * scale.cells_per_metre -
                               static_cast<double>(phase) * cells_per_phase())};
  }

  /// Returns the most radians by which it misses, for pixels no deeper than `depth` either way. A
  /// skipped pulse has a table of zeros, and takes the reference's place.
  NUFFT_HOST_DEVICE double expand(const Pulse& pulse, double depth, LocalQuadratic& result) const {
    const Antenna* antennas = pulse.amplitude != 0 ? pulse.antennas : reference;
    Series series;
    for (int index = 0; index < antenna_count; ++index) {
      series.add_difference(middle - antennas[index].offset, middle - reference[index].offset,
                            radius);
    }
    const double range = range_change(antennas, antenna_count, middle);
    const Rounded<double> cell =
        round_off(std::fma(range, scale.cells_per_metre, scale.centre_cell));
    const auto phase = static_cast<float>(round_off(range * scale.turns_per_metre).rest * turn);
    const double change = (length(series.linear) * radius + series.bend) / antenna_count;
    const double reach = std::fmin((depth + change) * scale.cells_per_metre + 1.6, 1e9);
    const auto in_phase = [factor = scale.turns_per_metre * turn / antenna_count](double metres) {
      return static_cast<float>(metres * factor);
    };
    result = {cell.whole,
              static_cast<std::int32_t>(reach),
              static_cast<float>(cell.rest - static_cast<double>(phase) * cells_per_phase()),
              phase,
              in_phase(series.linear.x),
              in_phase(series.linear.y),
              in_phase(series.linear.z),
              in_phase(series.squares.x),
              in_phase(series.products.z),
              in_phase(series.products.y),
              in_phase(series.squares.y),
              in_phase(series.products.x),
              in_phase(series.squares.z)};

    // Rounding is that of the phase, of its change, and of the cell. The cell follows the phase, so
    // an error of the phase costs more where a turn spans many cells.
    const double radians = 6.283185307179586 * std::fabs(scale.turns_per_metre);
    const double spread = 4 * scale.cells_per_metre / std::fabs(scale.turns_per_metre);
    const Vector3 rounding{40 + spread, 2 * radians * change, reach / 2};
    return (radians + 2 * scale.cells_per_metre) * series.remainder / antenna_count +
           0x1p-24 * length(rounding);
  }

 private:
  /// The Taylor series of a range, less that of the reference's, about the middle.
  struct Series {
    Vector3 linear, squares, products;  ///< The last are of y z, x z and x y.
    double bend = 0;                    ///< A bound on the second order, in metres.
    double remainder = 0;               ///< And one on the higher orders.

    NUFFT_HOST_DEVICE void add(const Vector3& path, double sign) {
      const double inverse = 1 / length(path);
      const Vector3 u = path * inverse;
      linear = linear + u * sign;
      squares =
          squares + Vector3{1 - u.x * u.x, 1 - u.y * u.y, 1 - u.z * u.z} * (sign * inverse / 2);
      products = products - Vector3{u.y * u.z, u.x * u.z, u.x * u.y} * (sign * inverse);
    }

    NUFFT_HOST_DEVICE void add_difference(const Vector3& path, const Vector3& reference_path,
                                          double distance) {
      add(path, 1);
      add(reference_path, -1);
      // At d from the middle, the second order is at most d^2 / (2 R) and the third d^3 / (5 R^2).
      // Each changes by no more than four times that for every R that the antenna moves.
      const double nearest = std::fmin(length(path), length(reference_path));
      const double moved = std::fmin(4 * length(path - reference_path) / nearest, 2.0);
      const double ratio = distance / nearest;
      bend += moved * distance * ratio / 2;
      remainder += ratio < 0.05 ? moved * distance * ratio * ratio / 4.5 : HUGE_VAL;
    }
  };
};

}  // namespace nufft
