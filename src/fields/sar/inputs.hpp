// The datasets of the tasks `backproject` and `project`.

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fields/sar/keys.hpp"
#include "fields/sar/library/problem.hpp"
#include "io/layout.hpp"
#include "run/task.hpp"

namespace nufft::sar {

namespace cphd {
class Collection;
}

/// The geometry of some pixels, in host memory.
struct PixelNumbers {
  run::Range range;
  Scene grid;
  std::int64_t columns = 1;
  std::vector<double> heights, pixels;
  std::vector<Dwell> dwell;

  [[nodiscard]] ScenePart part() const;
};

/// Those that were not asked for are null.
struct RadarArrays {
  io::ArrayPointer values{};  ///< [pulses, frequencies]; to project, [pixels]
  io::ArrayPointer positions{}, receiver_positions{};  ///< [pulses, 3]
  io::ArrayPointer reference_range{}, range_correction{}, phase_correction{};
  io::ArrayPointer pulse_frequencies{};  ///< [pulses, frequencies], where the band varies.
  Scene grid{};
  io::ArrayPointer heights{};                       ///< [pixels]
  io::ArrayPointer pixels{};                        ///< [pixels, 3], in place of the grid's own.
  std::function<Dwell(const Vector3&)> dwell_at{};  ///< For `pixels`.
};

/// The open datasets of one aperture and its scene.
class RadarInputs {
 public:
  /// Several files are joined along their pulses; the scene is the first one's.
  RadarInputs(const RadarKeys& keys, std::span<const InputFile> files);
  /// Over a grid.
  RadarInputs(RadarArrays given, std::vector<double> hertz)
      : arrays(std::move(given)),
        frequencies(std::move(hertz)),
        image_shape{arrays.grid.y.count, arrays.grid.x.count} {}

  /// Reads through all of the geometry.
  [[nodiscard]] Problem survey(BackprojectionOptions options) const;
  /// Adds every pulse to a survey that has its pixels.
  void survey_pulses(Survey& survey) const;

  [[nodiscard]] std::vector<Pulse> read_pulses(run::Range pulses, const Problem& problem) const;
  /// [pulses, frequencies]; empty unless the band varies.
  [[nodiscard]] std::vector<double> read_frequencies(run::Range pulses, FrequencyModel model) const;
  [[nodiscard]] PixelNumbers read_pixels(run::Range pixels) const;
  /// A pulse that is skipped may hold anything, and reads as zeros.
  void read_samples(run::Range pulses, const Problem& problem, Vectors values) const;
  /// So may a pixel that is skipped.
  void read_image(run::Range pixels, const Problem& problem, Vectors values) const;

  [[nodiscard]] std::int64_t pulse_count() const { return arrays.positions->shape()[0]; }
  /// The length of the image's rows; 1 for a plain list.
  [[nodiscard]] std::int64_t columns() const {
    return image_shape.size() > 1 ? image_shape.back() : 1;
  }
  [[nodiscard]] std::vector<io::ArrayPointer> all_arrays() const;

  RadarArrays arrays;
  std::vector<double> frequencies;  ///< Where the band varies, those of one pulse.
  Shape image_shape;
  std::string crs;          ///< Of the grid's axes; empty where they are on no map.
  std::string unit = "m";   ///< Of those axes.
  std::optional<int> sign;  ///< Where the file states it.
  /// The files themselves may mark pulses and pixels as absent, which is then no fault.
  std::int64_t marked_pulses = 0;
  bool marks_pixels = false;
  std::vector<std::string> notes, warnings;

 private:
  void open_datasets(const RadarKeys& keys, std::span<const InputFile> files);
  [[nodiscard]] io::ArrayPointer open_frequencies(const RadarKeys& keys, const InputFile& file,
                                                  std::int64_t pulses);
  [[nodiscard]] std::shared_ptr<const cphd::Collection> open_cphd(const RadarKeys& keys,
                                                                  std::span<const InputFile> files);
  void open_scene(const RadarKeys& keys, const InputFile& file, const cphd::Collection* collection);
  void place_on_earth(const SceneKeys& keys, const cphd::Collection* collection);
  [[nodiscard]] ArrayNames names() const;

  std::vector<io::ArrayPointer> other_arrays_;  ///< Read whole, for their files and notes.
};

/// The axes of everything but the values, which alone can be complex.
io::Layout real_layout(const RadarKeys& keys, const InputFile& file);
/// As [count, 3].
io::Coordinates open_positions(const std::vector<DatasetName>& names, const RadarKeys& keys,
                               const InputFile& file, std::string_view key);

}  // namespace nufft::sar
