// `input.field_map` and `input.times`.

#pragma once

#include "fields/fourier/point_keys.hpp"
#include "fields/mri/library/inverse_design.hpp"
#include "fields/mri/library/off_resonance.hpp"
#include "fields/mri/sharing.hpp"

namespace nufft::mri {

inline const Keys field_map_keys{"input.field_map", "input.times"};

struct FieldMapKeys {
  /// Nothing where the config has no field map.
  static std::optional<FieldMapKeys> read(Config& config);

  DatasetName field_map;
  std::optional<DatasetName> times;  ///< Without it, the records have them.
};

class FieldMaps {
 public:
  /// `batch` is that of the task's items. It reads both arrays once, for
  /// their ranges.
  FieldMaps(const FieldMapKeys& keys, std::span<const InputFile> files, const io::Inputs& inputs,
            const Options& options, const Shape& batch, bool has_frames);

  /// Adds its files and a note.
  void describe(run::TaskInfo& info) const;
  [[nodiscard]] bool differ_by_item() const { return sharing_.count() > 1; }
  /// Adds what a piece of so many items and sets of points has.
  void measure(std::int64_t items, std::int64_t sets, EncodingSize& size) const;
  [[nodiscard]] std::shared_ptr<const OffResonance> read(const run::Range& items,
                                                         const run::Range& sets) const;

  /// Over open arrays: [sets of maps, modes], and [1 or sets of points, times].
  FieldMaps(io::ArrayPointer maps, io::ArrayPointer times, Sharing sharing, double tolerance);

 private:
  void choose_segments(double tolerance);

  io::ArrayPointer maps_, times_;
  Sharing sharing_;
  Interval hertz_, seconds_;
  std::shared_ptr<const Segmentation> segmentation_;
};

}  // namespace nufft::mri
