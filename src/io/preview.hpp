#pragma once

#include <cstdint>
#include <string>

#include "io/array.hpp"

namespace nufft::io {

struct PreviewStyle {
  /// Show this many decibels below the peak; 0 for a linear scale.
  double decibels = 0;
  /// Draw the first row at the bottom, as a map has it.
  bool y_upward = false;
  /// Draw the first column on the right.
  bool x_leftward = false;
  /// Mode 0 is stored first, and is to be drawn in the centre.
  bool fft_order = false;
  /// The magnitude that is drawn brightest; 0 for the largest that is shown.
  double peak = 0;
  /// A curve's axis counts modes, with 0 in the centre, and not elements from 0.
  bool holds_modes = false;
  /// With `holds_modes`: the step between modes that the axis is to show, or 0 for their numbers.
  double mode_step = 0;
};

/// The bytes of a PNG file with the magnitudes of the array's last `dimensions` axes, at index 0
/// of the others: a curve for one axis, an image for two, the three centre slices for three. Axes
/// of length 1 do not count. Only what is shown is read; use `array_over` for numbers in memory.
std::string preview_png(const ArrayPointer& array, int dimensions, const PreviewStyle& style = {});

}  // namespace nufft::io
