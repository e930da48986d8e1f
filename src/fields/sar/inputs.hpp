#pragma once

// The keys and datasets of the task `backproject`.

#include <optional>
#include <span>
#include <vector>

#include "config/axis_keys.hpp"
#include "config/transform_keys.hpp"
#include "fields/sar/library/survey.hpp"
#include "io/array.hpp"
#include "nufft/backproject.hpp"
#include "run/task.hpp"

namespace nufft::sar {

struct BackprojectKeys {
  static Keys all();
  static BackprojectKeys read(Config& config);

  std::vector<DatasetName> values{}, positions{}, receiver_positions{}, pixels{};
  DatasetName frequencies{};
  std::optional<DatasetName> reference_range{}, range_correction{}, phase_correction{}, heights{};
  AxisKeys axes{};
  Scene grid{};  ///< Without arrays; unused with `pixels`.
  Accuracy accuracy{};
  BackprojectionOptions options{};
};

/// The geometry of some pulses, in host memory.
struct PulseNumbers {
  std::int64_t first = 0, total = 0;
  std::vector<double> positions, receiver_positions;
  std::vector<double> reference_range, range_correction, phase_correction;

  [[nodiscard]] AperturePart part() const;
};

/// That of some pixels.
struct PixelNumbers {
  run::Range range;
  Scene grid;
  std::int64_t columns = 1;
  std::vector<double> heights, pixels;

  [[nodiscard]] ScenePart part() const;
};

/// Those that were not asked for are null.
struct RadarArrays {
  io::ArrayPointer values{};                           ///< [pulses, frequencies]
  io::ArrayPointer positions{}, receiver_positions{};  ///< [pulses, 3]
  io::ArrayPointer reference_range{}, range_correction{}, phase_correction{};
  Scene grid{};
  io::ArrayPointer heights{};  ///< [pixels]
  io::ArrayPointer pixels{};   ///< [pixels, 3]
};

/// The open datasets of one aperture and its scene.
class BackprojectInputs {
 public:
  /// Several files are joined along their pulses; the scene is the first one's.
  BackprojectInputs(const BackprojectKeys& keys, std::span<const InputFile> files);
  /// Over a grid.
  BackprojectInputs(RadarArrays given, std::vector<double> hertz)
      : arrays(std::move(given)),
        frequencies(std::move(hertz)),
        image_shape{arrays.grid.y.count, arrays.grid.x.count} {}

  [[nodiscard]] PulseNumbers read_pulses(run::Range pulses) const;
  [[nodiscard]] PixelNumbers read_pixels(run::Range pixels) const;

  [[nodiscard]] std::int64_t pulse_count() const { return arrays.values->shape()[0]; }
  /// The length of the image's rows; 1 for a plain list.
  [[nodiscard]] std::int64_t columns() const {
    return image_shape.size() > 1 ? image_shape.back() : 1;
  }
  [[nodiscard]] bool is_flat() const { return !arrays.heights && !arrays.pixels; }
  [[nodiscard]] ArrayNames names() const;
  [[nodiscard]] std::vector<io::ArrayPointer> all_arrays() const;

  RadarArrays arrays;
  std::vector<double> frequencies;
  Shape image_shape;

 private:
  void open_scene(const BackprojectKeys& keys, const InputFile& file);
  void open_frequencies(const BackprojectKeys& keys, const InputFile& file);

  std::vector<io::ArrayPointer> frequency_arrays_;
};

}  // namespace nufft::sar
