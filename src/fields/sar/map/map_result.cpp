#include "fields/sar/map/map_result.hpp"

#include <algorithm>

#include "fields/sar/map/geotiff.hpp"
#include "io/hdf5_writer.hpp"

namespace nufft::sar {
namespace {

std::filesystem::path phase_file(std::filesystem::path file) {
  return file.replace_extension(".phase_correction.h5");
}

/// Looks are counted from the first pixel, and those left over at the end are dropped.
ImageAxis after_looks(const ImageAxis& axis, std::int64_t looks) {
  const auto factor = static_cast<double>(looks);
  return {axis.start + axis.step * (factor - 1) / 2, (axis.step == 0 ? 1 : axis.step) * factor,
          axis.count / looks};
}

double last_place(const ImageAxis& axis) {
  return axis.start + axis.step * static_cast<double>(axis.count - 1);
}

/// The root of the mean intensity of each block, over its pixels that are not masked.
template <typename Real>
void average_row(const io::Array& amplitudes, std::int64_t row,
                 const std::array<std::int64_t, 2>& looks, std::span<Real> out) {
  std::vector<double> line(out.size() * looks[1]), sums(out.size()), counts(out.size());
  for (std::int64_t look = 0; look < looks[0]; ++look) {
    amplitudes.read({row * looks[0] + look, 0}, {1, std::ssize(line)}, std::span(line));
    for (std::size_t column = 0; column < line.size(); ++column) {
      sums[column / looks[1]] += line[column] * line[column];
      counts[column / looks[1]] += line[column] != 0 ? 1 : 0;
    }
  }
  for (std::size_t column = 0; column < out.size(); ++column) {
    out[column] = static_cast<Real>(std::sqrt(sums[column] / std::max(counts[column], 1.0)));
  }
}

template <typename Pixel>
void write_pixels(const io::Array& image, const run::Conversion& conversion,
                  const MapLayout& layout) {
  const ImageAxis x = after_looks(layout.x, layout.looks[1]),
                  y = after_looks(layout.y, layout.looks[0]);
  const RasterPlacement placement{
      {std::min(x.start, last_place(x)), std::max(y.start, last_place(y))},
      {std::fabs(x.step), 0},
      {0, -std::fabs(y.step)}};
  write_geotiff(conversion.file, {y.count, x.count}, io::Element::of<Pixel>(), placement,
                Crs(layout.crs, "image.crs"), conversion.identity,
                [&](std::int64_t from_top, void* numbers) {
                  const std::int64_t row = y.step > 0 ? y.count - 1 - from_top : from_top;
                  const std::span out(static_cast<Pixel*>(numbers), x.count);
                  if constexpr (std::is_floating_point_v<Pixel>) {
                    average_row(image, row, layout.looks, out);
                  } else {
                    image.read({row, 0}, {1, x.count}, out);
                  }
                  if (x.step < 0) std::ranges::reverse(out);
                });
}

}  // namespace

const run::ResultFormat& geotiff_format() {
  static const run::ResultFormat format{
      .name = "GeoTIFF",
      .endings = {".tif", ".tiff"},
      .read_identity = read_geotiff_identity,
      .companions = [](const std::filesystem::path& file) { return std::vector{phase_file(file)}; },
      .obstacle = map_obstacle()};
  return format;
}

void convert_to_geotiff(const run::Conversion& conversion, const MapLayout& layout,
                        bool has_phase_correction) {
  const io::ArrayPointer image = io::open_array(conversion.result);
  if (image->is_complex()) {
    (image->fits_single() ? write_pixels<std::complex<float>>
                          : write_pixels<std::complex<double>>)(*image, conversion, layout);
  } else {
    (image->fits_single() ? write_pixels<float> : write_pixels<double>)(*image, conversion, layout);
  }
  if (!has_phase_correction) return;
  const auto radians =
      io::open_array({conversion.result.file, "/phase_correction"})->read_all<double>();
  io::write_data_file(phase_file(conversion.file),
                      {io::NamedArray::of("/phase_correction", {std::ssize(radians)}, radians)});
}

}  // namespace nufft::sar
