#include "fields/radio/sky_image.hpp"

#include <algorithm>
#include <numbers>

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
