// The config keys of the tasks dirty-image, clean and predict.

#pragma once

#include "config/transform_keys.hpp"
#include "fields/radio/library/clean.hpp"
#include "fields/radio/observation.hpp"
#include "nufft/radio.hpp"

namespace nufft::radio {

/// Where the visibilities are, or for predicting their coordinates.
struct InputKeys {
  static InputKeys read(Config& config, bool has_values);
  /// Throws an InputError for several files, which are not joined.
  [[nodiscard]] std::unique_ptr<Observation> open(std::span<const InputFile> files) const;

  ObservationRequest request{};
  /// These are absent for a telescope's file.
  std::optional<DatasetName> uvw{}, frequencies{}, values{}, weights{};
  std::optional<SkyPosition> centre{};
};

struct ImageKeys {
  static ImageKeys read(Config& config);

  SkyGrid sky{};
  Accuracy accuracy{};
  Weighting weighting = Weighting::natural;
  double robust = 0;
  bool is_cube = false;
  std::string stokes = "I";
};

/// Such as "0.2mas", in radians.
double read_pixel(Config& config);
/// The reverse, in the unit that suits it.
std::string format_angle(double radians);
/// [ny, nx], or one number for both.
SkyGrid read_size(Config& config, double pixel);
/// A dataset, or a whole FITS file.
DatasetName read_image_name(Config& config, const std::string& key);
/// As [ny, nx], without any axes of length 1 before those.
io::ArrayPointer open_image(const io::DatasetPath& path, std::string_view key);
/// All but the mask, which needs a file.
CleanOptions read_clean_options(Config& config);

extern const Keys predict_keys, dirty_image_keys, clean_keys;

}  // namespace nufft::radio
