#pragma once

#include <string>

#include "io/picture.hpp"

namespace nufft::io {

struct CurveAxis {
  std::string label;  ///< Letters, digits and a few signs; any other character is left blank.
  double low;         ///< At the left, or at the bottom.
  double high;
};

inline constexpr std::int64_t curve_width = 1024;

/// A curve through evenly spaced levels from 0 to 1, on two numbered axes.
Picture<std::uint8_t> draw_curve(const std::vector<double>& levels, const CurveAxis& across,
                                 const CurveAxis& upward);

/// A dot at each (across, upward), on two numbered axes. It is as wide as a curve's picture.
Picture<std::uint8_t> draw_dots(const std::vector<std::pair<double, double>>& dots,
                                const CurveAxis& across, const CurveAxis& upward);

}  // namespace nufft::io
