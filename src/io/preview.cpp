#include "io/preview.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "io/blocks.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

/// A longer side is drawn with the largest of every few elements, so that no peak is lost.
constexpr std::int64_t longest_side = 2048;
constexpr std::int64_t curve_width = 1024;
constexpr std::int64_t curve_height = 320;
constexpr std::int64_t slice_gap = 4;

template <typename Pixel>
struct Picture {
  Picture(std::int64_t row_count, std::int64_t column_count, Pixel fill)
      : rows(row_count), columns(column_count), pixels(rows * columns, fill) {}
  Pixel& at(std::int64_t row, std::int64_t column) { return pixels[row * columns + column]; }

  std::int64_t rows;
  std::int64_t columns;
  std::vector<Pixel> pixels;
};

/// The magnitudes of a block that is a plane: along `row_axis` (-1 for none) and `column_axis`.
Picture<double> magnitudes(const Array& array, const Block& plane, int row_axis, int column_axis,
                           bool fft_order) {
  const auto place = [&](const Block& slab, int axis, std::int64_t index) -> std::int64_t {
    if (axis < 0) return 0;
    const std::int64_t length = plane.count[axis];
    const std::int64_t centred = (slab.start[axis] + index + (fft_order ? length / 2 : 0)) % length;
    return centred / divide_up(length, row_axis < 0 ? curve_width : longest_side);
  };
  const auto extent = [&](int axis) -> std::int64_t {
    if (axis < 0) return 1;
    const std::int64_t length = plane.count[axis];
    return divide_up(length, divide_up(length, row_axis < 0 ? curve_width : longest_side));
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

/// Turns magnitudes into levels from 0 to 1.
void normalise(std::vector<Picture<double>>& pictures, const PreviewStyle& style) {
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
}

Picture<std::uint8_t> draw_curve(const std::vector<double>& levels) {
  constexpr std::int64_t margin = 8;
  constexpr std::int64_t floor = curve_height - margin;
  const std::int64_t count = std::ssize(levels);
  const auto row_at = [&](std::int64_t column) {
    const double position = static_cast<double>(column * (count - 1)) / (curve_width - 1);
    const auto left = static_cast<std::int64_t>(position);
    const double level =
        std::lerp(levels[left], levels[std::min(left + 1, count - 1)], position - left);
    return floor - std::llround(level * (floor - margin));
  };
  Picture<std::uint8_t> picture(curve_height, curve_width, 255);
  for (std::int64_t column = 0; column < curve_width; ++column) {
    const std::int64_t here = row_at(column);
    const std::int64_t before = row_at(std::max<std::int64_t>(column - 1, 0));
    for (std::int64_t row = std::min(here, before); row <= floor; ++row) {
      picture.at(row, column) = row <= std::max(here, before) ? 0 : 215;
    }
  }
  return picture;
}

Picture<std::uint8_t> draw_side_by_side(std::vector<Picture<double>>& slices,
                                        const PreviewStyle& style) {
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

std::string encode(const Picture<std::uint8_t>& picture) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(picture.columns);
  image.height = static_cast<png_uint_32>(picture.rows);
  image.format = PNG_FORMAT_GRAY;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, picture.pixels.data(), 0,
                                nullptr) == 0) {
    throw ResourceError(std::string("cannot make the preview: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::string preview_png(const ArrayPointer& array, int dimensions, const PreviewStyle& style) {
  if (array->size() == 0) return encode(draw_curve({0}));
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
  normalise(pictures, style);
  return encode(shown->rank() == 1 ? draw_curve(pictures.front().pixels)
                                   : draw_side_by_side(pictures, style));
}

}  // namespace nufft::io
