#pragma once

// The keys and datasets of the task `backproject`.

#include <optional>
#include <span>
#include <vector>

#include "fields/sar/library/survey.hpp"
#include "io/array.hpp"
#include "job/point_inputs.hpp"
#include "job/task.hpp"
#include "nufft/backproject.hpp"

namespace nufft::job {

struct BackprojectKeys {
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

  [[nodiscard]] sar::AperturePart part() const;
};

/// That of some pixels.
struct PixelNumbers {
  Range range;
  Scene grid;
  std::int64_t columns = 1;
  std::vector<double> heights, pixels;

  [[nodiscard]] sar::ScenePart part() const;
};

/// The open datasets of one aperture. Several files are joined along their pulses; the scene is
/// the first one's. Arrays that were not asked for are null.
class BackprojectInputs {
 public:
  BackprojectInputs(const BackprojectKeys& keys, std::span<const InputFile> files);

  [[nodiscard]] PulseNumbers read_pulses(Range pulses) const;
  [[nodiscard]] PixelNumbers read_pixels(Range pixels) const;
  [[nodiscard]] std::int64_t pulse_count() const { return values->shape()[0]; }
  /// The length of the image's rows; 1 for a plain list.
  [[nodiscard]] std::int64_t columns() const {
    return image_shape.size() > 1 ? image_shape.back() : 1;
  }
  [[nodiscard]] bool is_flat() const { return !heights_ && !pixels_; }
  [[nodiscard]] sar::ArrayNames names() const;
  [[nodiscard]] std::vector<io::ArrayPointer> arrays() const;

  io::ArrayPointer values;  ///< [pulses, frequencies]
  std::vector<double> frequencies;
  std::string frequencies_name;
  Shape image_shape;

 private:
  void open_scene(const BackprojectKeys& keys, const InputFile& file);
  void open_frequencies(const BackprojectKeys& keys, const InputFile& file);

  Scene grid_;
  std::vector<io::ArrayPointer> frequency_arrays_;
  io::ArrayPointer positions_, receiver_positions_;  ///< [pulses, 3]
  io::ArrayPointer reference_range_, range_correction_, phase_correction_;
  io::ArrayPointer heights_;  ///< [pixels]
  io::ArrayPointer pixels_;   ///< [pixels, 3]
};

}  // namespace nufft::job
