// Plans how one run of pulses is merged: on which tiers of squares, onto how many merged pulses
// each, and with which windows. `Design::merge_error` is shared out as follows, and the parts are
// added plainly, since each may be at its worst for the same pulse and pixel.
//
//   35%  the antennas' distance from the smooth track on which merged pulses lie
//   45%  interpolation along that track, in equal shares for the levels
//   12%  interpolation in range, likewise
//    8%  rounding, which dividing by the range window's gain magnifies

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "fields/sar/library/design.hpp"
#include "fields/sar/library/factorised/pixel_tree.hpp"
#include "fields/sar/library/factorised/smooth_track.hpp"
#include "fields/sar/library/steps.hpp"

namespace nufft::sar {

/// What holds for every run.
struct MergeSetting {
  Design design;
  Hardware hardware;
  double radians_per_metre = 0;  ///< Of range, at the highest frequency.
  double available_bytes = 0;    ///< For the rows of all levels.
};

/// The merged pulses of every square of one tier. They are evenly spaced along the smooth track.
struct MergeLevel {
  int tier = 0;
  double first = 0, spacing = 0;
  std::int32_t count = 0;

  [[nodiscard]] double place(std::int64_t pulse) const {
    return first + spacing * static_cast<double>(pulse);
  }
};

struct MergePlan {
  std::int64_t pulses = 0;
  int degree = 0;  ///< Of the smooth track.
  std::vector<MergeLevel> levels;
  TrackWindow window;
  int batch = 1;  ///< Squares of the last level that go through together, so as to fill the device.
  WindowPasses shifts;
  double seconds = 0, bytes = 0;  ///< Estimates.
  double direct_seconds = 0;      ///< The same for the direct method.

  [[nodiscard]] double gain() const { return direct_seconds / seconds; }
};

/// The most pulses in a run.
inline constexpr std::int64_t max_run_pulses = 8192;

/// The most rows of all the squares in a batch, which is as many as one launch on a GPU takes.
inline constexpr std::int32_t max_batch_rows = 65535;

/// The quickest way to merge all of the pulses, or the first half, quarter... of them. Antennas
/// are in the frame of `shape`. Its spacings are estimates, until `confirm_spacings` has seen them.
std::optional<MergePlan> choose_merge_plan(std::span<const AntennaPair> antennas,
                                           const TreeShape& shape, const MergeSetting& setting);

/// Interpolates the phases of the outermost pixels of squares all over the image, and narrows each
/// level's spacing until it keeps its share of the error. Returns false if some level does not.
bool confirm_spacings(MergePlan& plan, const SmoothTrack& track, const TreeShape& shape,
                      const MergeSetting& setting);

/// On each axis, the most that the range from the antennas changes per metre within the box.
Vector3 range_slopes(std::span<const AntennaPair> antennas, const Bounds& box);

}  // namespace nufft::sar
