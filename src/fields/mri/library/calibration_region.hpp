// Which Cartesian points near the centre of k-space the samples determine, and the patches of them
// from which ESPIRiT learns.

#pragma once

#include "fields/mri/library/centre.hpp"

namespace nufft::mri {

using Offset = std::array<int, max_dimensions>;

struct CalibrationRegion {
  Offset widths{1, 1, 1};      ///< Of the box around a patch.
  std::vector<Offset> taps{};  ///< A patch: the points of the ellipsoid in that box.
  std::vector<Frequency> cells{};
  Indices patches{};  ///< [patches, taps]: numbers of cells.

  [[nodiscard]] std::int64_t patch_count() const { return std::ssize(patches) / std::ssize(taps); }
};

/// Throws an InputError that says what the samples lack.
CalibrationRegion find_calibration_region(const Centre& centre);

}  // namespace nufft::mri
