#include "fields/radio/sky_image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numbers>
#include <numeric>

#include "io/hdf5_writer.hpp"

namespace nufft::radio {
namespace {

constexpr std::int64_t longest_edge = 2048;

/// The brightest of each square of pixels, so that no source is lost, with the first row on top.
io::Picture<double> shrunk(const SkyGrid& sky, const std::vector<double>& pixels) {
  const std::int64_t step = divide_up(std::max(sky.rows, sky.columns), longest_edge);
  io::Picture<double> picture(divide_up(sky.rows, step), divide_up(sky.columns, step), 0);
  for (std::int64_t row = 0; row < sky.rows; ++row) {
    for (std::int64_t column = 0; column < sky.columns; ++column) {
      double& shown = picture.at(picture.rows - 1 - row / step, column / step);
      shown = std::max(shown, pixels[row * sky.columns + column]);
    }
  }
  return picture;
}

double median_magnitude(std::vector<double> pixels) {
  for (double& pixel : pixels) pixel = std::fabs(pixel);
  const auto middle = pixels.begin() + std::ssize(pixels) / 2;
  std::ranges::nth_element(pixels, middle);
  return *middle;
}

}  // namespace

std::vector<double> read_plane(const io::Array& images, std::int64_t index) {
  Shape start(images.rank(), 0);
  Shape count = images.shape();
  if (images.rank() > 2) {
    start[0] = index;
    count[0] = 1;
  }
  std::vector<double> pixels(checked_product(count, images.name()));
  images.read(start, count, std::span(pixels));
  return pixels;
}

void add_descriptions(const SkyImage& image, const std::filesystem::path& file) {
  const std::int64_t images = std::ssize(image.frequencies);
  std::vector<double> beams;
  for (std::int64_t index = 0; index < images && image.has_point_spread; ++index) {
    const Beam beam =
        fit_beam<double>(image.keys.sky, read_plane(*io::open_array({file, "/psf"}), index));
    for (const double radians : {beam.major, beam.minor, beam.angle})
      beams.push_back(radians * 180 / std::numbers::pi);
  }
  io::Hdf5Writer writer(file, false);
  writer.write(io::NamedArray::of("/frequency", {images}, image.frequencies));
  if (image.has_point_spread)
    writer.write(
        io::NamedArray::of("/beam", image.keys.is_cube ? Shape{images, 3} : Shape{3}, beams));
  if (image.target) {
    const SkyPosition& centre = image.target->centre;
    writer.write(io::NamedArray::of("/phase_centre", {2},
                                    std::vector{centre.right_ascension, centre.declination}));
  }
  writer.close();
}

std::vector<std::string> measure_sky(const SkyImage& image, const io::DatasetPath& result) {
  if (image.keys.is_cube) return {};
  const auto read = [&](const std::string& dataset) {
    return read_plane(*io::open_array({result.file, dataset}), 0);
  };
  std::vector<std::string> lines;
  {
    const std::vector<double> pixels = read(result.dataset);
    const auto peak =
        std::ranges::max_element(pixels, {}, [](double one) { return std::fabs(one); });
    const auto [row, column] = std::div(peak - pixels.begin(), image.keys.sky.columns);
    lines.push_back(fmt::format("a peak of {:.4g} Jy/{} at pixel [{}, {}]", *peak,
                                image.is_model ? "pixel" : "beam", row, column));
  }
  if (image.has_point_spread) {
    const std::vector<double> beam = io::open_array({result.file, "/beam"})->read_all<double>();
    constexpr double degree = std::numbers::pi / 180;
    lines.push_back(fmt::format("a beam of {} by {}, at a position angle of {:.1f} degrees",
                                format_angle(beam[0] * degree), format_angle(beam[1] * degree),
                                beam[2]));
  }
  if (image.is_cleaned) {
    std::vector<double> pixels = read("/model");
    const double flux = std::reduce(pixels.begin(), pixels.end());
    pixels = read("/residual");
    const double energy = std::transform_reduce(pixels.begin(), pixels.end(), pixels.begin(), 0.0);
    lines.push_back(fmt::format("{:.4g} Jy in the model, and a residual of {:.3g} Jy/beam rms",
                                flux, std::sqrt(energy / static_cast<double>(pixels.size()))));
  }
  return lines;
}

/// A clean image spans a range that no linear scale shows, so it gets an inverse hyperbolic sine:
/// linear in the noise, and logarithmic above it.
io::Picture<std::uint8_t> draw_sky(const SkyImage& image, const io::DatasetPath& result) {
  std::vector<double> pixels =
      read_plane(*io::open_array(result), std::ssize(image.frequencies) / 2);
  const bool is_signed =
      image.keys.stokes == "Q" || image.keys.stokes == "U" || image.keys.stokes == "V";
  if (is_signed)
    std::ranges::transform(pixels, pixels.begin(), [](double one) { return std::fabs(one); });
  const io::Picture<double> levels = shrunk(image.keys.sky, pixels);
  const double peak = std::ranges::max(levels.pixels);
  io::Picture<std::uint8_t> picture(levels.rows, levels.columns, 0);
  if (peak == 0) return picture;
  const double knee = std::max(6 * median_magnitude(std::move(pixels)), 1e-4 * peak);
  std::ranges::transform(levels.pixels, picture.pixels.begin(), [&](double level) {
    const double share =
        image.is_cleaned ? std::asinh(level / knee) / std::asinh(peak / knee) : level / peak;
    return static_cast<std::uint8_t>(std::lround(255 * share));
  });
  return picture;
}

}  // namespace nufft::radio
