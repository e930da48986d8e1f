#include "io/preview.hpp"

#include <algorithm>
#include <cmath>

#include "io/blocks.hpp"
#include "io/curve.hpp"
#include "io/views.hpp"

namespace nufft::io {
namespace {

/// A longer axis is drawn with the largest of every few elements, so that no peak is lost.
constexpr std::int64_t longest_edge = 2048;
constexpr std::int64_t slice_gap = 4;

/// The magnitudes of a block that is a plane: along `row_axis` (-1 for none) and `column_axis`.
Picture<double> magnitudes(const Array& array, const Block& plane, int row_axis, int column_axis,
                           bool fft_order) {
  const auto place = [&](const Block& slab, int axis, std::int64_t index) -> std::int64_t {
    if (axis < 0) return 0;
    const std::int64_t length = plane.count[axis];
    const std::int64_t centred = (slab.start[axis] + index + (fft_order ? length / 2 : 0)) % length;
    return centred / divide_up(length, row_axis < 0 ? curve_width : longest_edge);
  };
  const auto extent = [&](int axis) -> std::int64_t {
    if (axis < 0) return 1;
    const std::int64_t length = plane.count[axis];
    return divide_up(length, divide_up(length, row_axis < 0 ? curve_width : longest_edge));
  };
  Picture<double> picture(extent(row_axis), extent(column_axis), 0);
  std::vector<std::complex<double>> numbers;
  for_each_slab(plane, array.chunk(), slab_bytes / 16, [&](const Block& slab) {
    numbers.resize(slab.size());
    array.read(slab.start, slab.count, std::span(numbers));
    const std::int64_t columns = slab.count[column_axis];
    for (std::int64_t index = 0; index < slab.size(); ++index) {
      double& pixel = picture.at(place(slab, row_axis, index / columns),
                                 place(slab, column_axis, index % columns));
      const double magnitude = std::abs(numbers[index]);
      if (std::isfinite(magnitude)) pixel = std::max(pixel, magnitude);
    }
  });
  return picture;
}

/// Turns magnitudes into levels from 0 to 1, and returns the magnitude of level 1.
double normalise(std::vector<Picture<double>>& pictures, const PreviewStyle& style) {
  double peak = style.peak;
  for (const auto& picture : pictures) {
    if (style.peak == 0) peak = std::max(peak, std::ranges::max(picture.pixels));
  }
  for (auto& picture : pictures) {
    for (double& pixel : picture.pixels) {
      if (pixel == 0) continue;
      const double share = pixel / peak;
      pixel = std::clamp(style.decibels > 0 ? 1 + 20 * std::log10(share) / style.decibels : share,
                         0.0, 1.0);
    }
  }
  return peak;
}

/// `levels` stand for a line of `length` elements.
Picture<std::uint8_t> draw_line(const std::vector<double>& levels, std::int64_t length, double peak,
                                const PreviewStyle& style) {
  const std::int64_t first = style.holds_modes || style.fft_order ? -(length / 2) : 0;
  const std::int64_t last = first + (std::ssize(levels) - 1) * divide_up(length, curve_width);
  const bool has_step = style.mode_step != 0;
  const double step = has_step ? style.mode_step : 1;
  const char* label = has_step                               ? "mode times spacing"
                      : style.holds_modes || style.fft_order ? "mode"
                                                             : "index";
  return draw_curve(levels,
                    {label, step * static_cast<double>(first), step * static_cast<double>(last)},
                    style.decibels > 0 ? CurveAxis{"decibels", -style.decibels, 0}
                                       : CurveAxis{"magnitude", 0, peak});
}

Picture<std::uint8_t> draw_slices(std::vector<Picture<double>>& slices, const PreviewStyle& style) {
  std::int64_t rows = 0;
  std::int64_t columns = -slice_gap;
  for (const auto& slice : slices) {
    rows = std::max(rows, slice.rows);
    columns += slice.columns + slice_gap;
  }
  Picture<std::uint8_t> picture(rows, columns, 64);
  std::int64_t left = 0;
  for (auto& slice : slices) {
    for (std::int64_t row = 0; row < slice.rows; ++row) {
      for (std::int64_t column = 0; column < slice.columns; ++column) {
        picture.at(style.y_upward ? rows - 1 - row : row,
                   left + (style.x_leftward ? slice.columns - 1 - column : column)) =
            static_cast<std::uint8_t>(std::lround(255 * slice.at(row, column)));
      }
    }
    left += slice.columns + slice_gap;
  }
  return picture;
}

}  // namespace

std::string preview_png(const ArrayPointer& array, int dimensions, const PreviewStyle& style) {
  if (array->size() == 0) return encode_png(draw_line({0}, 1, 0, style));
  std::vector<Axes> groups;
  for (int axis = std::max(array->rank() - dimensions, 0); axis < array->rank(); ++axis) {
    if (array->shape()[axis] > 1) groups.push_back({axis});
  }
  if (groups.size() > max_dimensions) groups.erase(groups.begin(), groups.end() - max_dimensions);
  if (groups.empty()) groups.emplace_back();
  const ArrayPointer shown = rearranged(array, groups);
  const Block whole{Shape(shown->rank(), 0), shown->shape()};

  std::vector<Picture<double>> pictures;
  if (shown->rank() < 3) {
    pictures.push_back(
        magnitudes(*shown, whole, shown->rank() - 2, shown->rank() - 1, style.fft_order));
  }
  for (int across = 0; shown->rank() == 3 && across < 3; ++across) {
    Block plane = whole;
    plane.start[across] = style.fft_order ? 0 : whole.count[across] / 2;
    plane.count[across] = 1;
    pictures.push_back(
        magnitudes(*shown, plane, across == 0 ? 1 : 0, across == 2 ? 1 : 2, style.fft_order));
  }
  const double peak = normalise(pictures, style);
  return encode_png(shown->rank() == 1
                        ? draw_line(pictures.front().pixels, shown->size(), peak, style)
                        : draw_slices(pictures, style));
}

}  // namespace nufft::io
