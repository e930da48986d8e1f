#include "fields/mri/library/calibration_region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace nufft::mri {
namespace {

/// In cycles per field of view, as all lengths here.
constexpr int most_extent = 24;
/// A Cartesian point is determined if a sample lies this near. A missing line is 1 from the next.
constexpr double reach = 0.8;
constexpr std::int64_t most_patches = 2000;

template <typename Visit>
void for_each_offset(const Offset& sizes, Visit visit) {
  for (int first = 0; first < sizes[0]; ++first) {
    for (int second = 0; second < sizes[1]; ++second) {
      for (int third = 0; third < sizes[2]; ++third) visit(Offset{first, second, third});
    }
  }
}

/// The Cartesian points around the centre, and for each whether it is determined.
class Coverage {
 public:
  explicit Coverage(const Centre& centre) {
    for (std::size_t axis = 0; axis < centre.modes.size(); ++axis)
      sizes[axis] = static_cast<int>(std::min<std::int64_t>(centre.modes[axis], most_extent));
    covered_.resize(index({sizes[0], 0, 0}));
    for (const Frequency& frequency : centre.frequencies) cover(frequency);
  }

  [[nodiscard]] std::int64_t index(const Offset& cell) const {
    return (std::int64_t{cell[0]} * sizes[1] + cell[1]) * sizes[2] + cell[2];
  }
  [[nodiscard]] Offset middle() const { return {sizes[0] / 2, sizes[1] / 2, sizes[2] / 2}; }
  [[nodiscard]] bool has(const Offset& cell) const { return covered_[index(cell)]; }

  Offset sizes{1, 1, 1};

 private:
  void cover(const Frequency& frequency) {
    for_each_offset({2, 2, 2}, [&](Offset cell) {
      double square = 0;
      for (int axis = 0; axis < max_dimensions; ++axis) {
        const double line = std::floor(frequency[axis]) + cell[axis];
        square += (line - frequency[axis]) * (line - frequency[axis]);
        cell[axis] = static_cast<int>(line) + sizes[axis] / 2;
        if (cell[axis] < 0 || cell[axis] >= sizes[axis]) return;
      }
      if (square <= reach * reach) covered_[index(cell)] = true;
    });
  }

  std::vector<bool> covered_;
};

Offset moved(const Offset& start, const Offset& step) {
  return {start[0] + step[0], start[1] + step[1], start[2] + step[2]};
}

/// The squared distance from the middle of a box, in units of its sides.
double eccentricity(const Offset& place, const Offset& sizes) {
  double square = 0;
  for (int axis = 0; axis < max_dimensions; ++axis)
    square += std::pow((place[axis] + 0.5) / sizes[axis] - 0.5, 2);
  return square;
}

/// With the whole patches of this width that lie nearest to the centre.
CalibrationRegion region_for(const Coverage& coverage, int width) {
  CalibrationRegion region;
  Offset corner_counts;
  for (int axis = 0; axis < max_dimensions; ++axis) {
    region.widths[axis] = std::min(width, (coverage.sizes[axis] + 1) / 2);
    corner_counts[axis] = coverage.sizes[axis] - region.widths[axis] + 1;
  }
  for_each_offset(region.widths, [&](const Offset& tap) {
    if (eccentricity(tap, region.widths) <= 0.25) region.taps.push_back(tap);
  });
  std::vector<Offset> corners;
  for_each_offset(corner_counts, [&](const Offset& corner) {
    const auto is_covered = [&](const Offset& tap) { return coverage.has(moved(corner, tap)); };
    if (std::ranges::all_of(region.taps, is_covered)) corners.push_back(corner);
  });
  std::ranges::stable_sort(
      corners, {}, [&](const Offset& corner) { return eccentricity(corner, corner_counts); });
  corners.resize(std::min(std::ssize(corners), most_patches));
  for (const Offset& corner : corners) {
    for (const Offset& tap : region.taps)
      region.patches.push_back(coverage.index(moved(corner, tap)));
  }
  return region;
}

}  // namespace

CalibrationRegion find_calibration_region(const Centre& centre) {
  const Coverage coverage(centre);
  const Offset middle = coverage.middle();
  const bool is_volume = std::ranges::count(coverage.sizes, 1) == 0;
  // Narrower patches tell the coils apart less sharply, but more of them fit into a small centre.
  for (int width = is_volume ? 5 : 6; width >= 3 && coverage.has(middle); --width) {
    CalibrationRegion region = region_for(coverage, width);
    if (region.patch_count() < 3 * std::ssize(region.taps)) continue;
    for_each_offset(coverage.sizes, [&](const Offset& cell) {
      const Offset place = moved(cell, {-middle[0], -middle[1], -middle[2]});
      region.cells.push_back({1.0 * place[0], 1.0 * place[1], 1.0 * place[2]});
    });
    return region;
  }
  throw InputError(fmt::format(
      "coil maps cannot be estimated, as the scan has no centre to calibrate from: {}. About 8 "
      "lines around the centre of k-space must be fully sampled on each axis; check the units of "
      "the points, or give coil maps",
      coverage.has(middle) ? "the samples around k = 0 leave gaps" : "no sample lies near k = 0"));
}

}  // namespace nufft::mri
