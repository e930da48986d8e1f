// The keys that the tasks over points share.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "config/axis_keys.hpp"
#include "io/inputs.hpp"
#include "nufft/options.hpp"

namespace nufft::fourier {

/// Those of `PointKeys::read` and of the task's own [transform], with `more`.
Keys point_task_keys(const Keys& more);

/// The datasets that [input] names.
struct PointKeys {
  /// Reads `points`, `values`, `points_per_item` and the AxisKeys. The rest is the task's to fill.
  static PointKeys read(Config& config);
  /// `options.modes` is empty for type 3.
  [[nodiscard]] io::Inputs open(std::span<const InputFile> files, const Options& options,
                                bool values_are_modes = false) const;

  std::vector<DatasetName> points{}, values{}, targets{}, coil_maps{};
  std::optional<DatasetName> weights{};
  AxisKeys axes{};
  bool with_calibration = false;  ///< See `io::RecordRequest`.
};

/// `transform.density`: whether weights are to be estimated from the points.
bool read_density(Config& config);

}  // namespace nufft::fourier
