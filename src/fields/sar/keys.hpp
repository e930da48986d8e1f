// The keys of the tasks `backproject` and `project`.

#pragma once

#include <array>
#include <optional>
#include <vector>

#include "config/axis_keys.hpp"
#include "config/transform_keys.hpp"
#include "nufft/backproject.hpp"
#include "nufft/inverse.hpp"
#include "nufft/penalty.hpp"
#include "operator/operator.hpp"

namespace nufft::sar {

/// Where the pixels are.
struct SceneKeys {
  std::vector<DatasetName> pixels{};
  Scene grid{};  ///< Without arrays. Its axes have count 0 where a CPHD file is to give them.
  bool has_z = false;
  std::optional<DatasetName> heights{};
  std::string terrain{};  ///< A GeoTIFF, in place of `heights`.
  std::string heights_above{};
  std::string crs{};
  double pixel_metres = 0;  ///< For a grid that a CPHD file gives; 0 to choose.
};

/// How the result is computed and written.
struct ImagingKeys {
  Direction direction = Direction::adjoint;  ///< Forward for `project`.
  Accuracy accuracy{};
  BackprojectionOptions options{};
  BackprojectionMethod method = BackprojectionMethod::automatic;
  bool autofocus = false;
  std::optional<SolverOptions> solver{};
  PenaltyOptions penalty{};
  bool writes_geotiff = false;
  std::array<std::int64_t, 2> looks{1, 1};

  [[nodiscard]] bool is_proximal() const { return penalty.penalty != Penalty::tikhonov; }
};

struct RadarKeys {
  static Keys all();
  static RadarKeys read(Config& config, Direction direction);

  /// Whether `input.file` is CPHD, and supplies the phase history, its frequencies and its
  /// geometry.
  bool reads_cphd = false;
  std::string channel{};
  bool applies_dwell = true;

  std::vector<DatasetName> values{}, positions{}, receiver_positions{};
  DatasetName frequencies{};
  std::optional<DatasetName> reference_range{}, range_correction{}, phase_correction{};
  AxisKeys axes{};
  SceneKeys scene{};
  ImagingKeys imaging{};
};

}  // namespace nufft::sar
