#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/sizes.hpp"
#include "nufft/options.hpp"
#include "nufft/plan.hpp"
#include "plan/cost_model.hpp"
#include "plan/grid_plan.hpp"
#include "plan/hardware.hpp"

namespace nufft {

/// Where the sources or the targets of a type 3 lie.
struct Cloud {
  static constexpr std::int64_t most_sampled = 1024;

  int dimensions = 0;
  std::int64_t count = 0;
  std::array<double, max_dimensions> centre{};
  std::array<double, max_dimensions> reach{};  ///< No point is farther from the centre.
  /// Some of the points, by axis. Errors grow towards the rim, so it matters how many lie there.
  std::array<std::vector<double>, max_dimensions> sample{};

  /// Sets the centre and reach of an axis from its least and largest coordinate.
  void enclose(int axis, double low, double high);
};

/// Which of `total` points is number `index` of a sample of `count`. The golden ratio picks them,
/// since no regular pattern of points keeps in step with it.
NUFFT_HOST_DEVICE std::int64_t sampled_index(std::int64_t index, std::int64_t count,
                                             std::int64_t total) {
  if (count == total) return index;
  const double turns = 0.6180339887498949 * static_cast<double>(index);
  return static_cast<std::int64_t>((turns - std::floor(turns)) * static_cast<double>(total));
}

/// How much of the two clouds is transformed at a time.
struct Type3Workload {
  bool is_double = false;
  std::int64_t sources = 0;
  std::int64_t targets = 0;
};

/// The fewest sources, or targets, of `count` that are worth a piece of their own.
constexpr std::int64_t least_type3_piece(std::int64_t count) {
  return std::min<std::int64_t>(divide_up<std::int64_t>(count, 8), 1 << 15);
}

/// With x and t measured from their centres, type 3 spreads the sources onto a grid, takes its
/// cells as the modes of a type 2 at the targets, and divides by the transform of the spreading
/// window. Axes on which either cloud has no extent are left out of both grids.
struct Type3Design {
  GridPlan spreading{};   ///< Its cells are any even numbers, and it is never transformed.
  GridPlan evaluation{};  ///< The type 2.
  std::array<double, max_dimensions> source_centre{};
  std::array<double, max_dimensions> target_centre{};
  bool gridding = true;
  std::int64_t vectors_per_pass = 1;
  double predicted_error = 0;
  double memory_bytes = 0;
};

/// Throws an InputError that names the first option out of range, or of no use to type 3.
void validate_type3(const Options& options, bool is_double);

/// The map from a source to the cycles that multiply a target.
std::array<CoordinateMap, max_dimensions> source_maps(const Options& options, int dimensions);

/// The cheapest pair of windows and grids that keeps the tolerance within `available_bytes`, or the
/// direct sum. Throws an InputError with the best tolerance that can be met, or a ResourceError
/// with the size of the grid.
Type3Design choose_type3_design(const Options& options, const Cloud& sources, const Cloud& targets,
                                const Type3Workload& workload, const Hardware& hardware,
                                double available_bytes);

/// Whether some pair of windows keeps the tolerance in this precision, given memory enough.
bool can_keep_type3_tolerance(const Options& options, const Cloud& sources, const Cloud& targets,
                              bool is_double);

PlanInfo describe(const Type3Design& design, const Options& options, int dimensions,
                  const Hardware& hardware);

}  // namespace nufft
