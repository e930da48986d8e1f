// What is made of a finished image: its beams, its FITS file and its preview. Each starts from the
// HDF5 result.

#pragma once

#include "fields/radio/keys.hpp"

namespace nufft::radio {

struct SkyImage {
  ImageKeys keys;
  std::optional<Target> target;
  std::string telescope;
  std::vector<double> frequencies;  ///< Of each image.
  bool has_point_spread = false;
  bool is_cleaned = false;
  bool is_model = false;  ///< The result is in Jy per pixel.
};

/// Image `index` of a result that is [ny, nx] or [images, ny, nx].
std::vector<double> read_plane(const io::Array& images, std::int64_t index);

/// Adds /frequency, /phase_centre where it is known, and /beam where there is a /psf to fit.
void add_descriptions(const SkyImage& image, const std::filesystem::path& file);

/// Sentences on the peak and the beam of a single image, and on what CLEAN took and left. A cube
/// has none.
std::vector<std::string> measure_sky(const SkyImage& image, const io::DatasetPath& result);

/// The middle image, with north up and east to the left.
io::Picture<std::uint8_t> draw_sky(const SkyImage& image, const io::DatasetPath& result);

extern const run::ResultFormat fits_result_format;
void write_fits(const SkyImage& image, const run::Conversion& conversion);

}  // namespace nufft::radio
