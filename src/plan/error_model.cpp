#include "plan/error_model.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <numbers>

#include "math/kaiser_bessel.hpp"
#include "plan/planner.hpp"
#include "plan/type3_planner.hpp"

namespace nufft {
namespace {

/// With this few modes, real data need not average over them, so the worst one is planned for.
constexpr std::int64_t few_modes = 256;
/// Real data, whose points share offsets within their cells, alias up to this much more than
/// random data.
constexpr double aliasing_margin = 2;
/// With one axis there is no averaging over others, and a tight cluster of points can put most of
/// the energy in the outer modes.
constexpr double extra_line_margin = 1.5;

/// Each axis multiplies a term by 1 plus its own error. Where the points lie on a lattice, those
/// errors have the same phase at every point, and so add up in full.
double aliasing_bound(const GridPlan& plan) {
  double bound = 0;
  for_each_axis(
      plan,
      [&](const GridAxis& axis) {
        return largest_aliasing(axis.modes, axis.cells, plan.width, axis.beta);
      },
      [&](double error) { bound += error * (1 + bound); });
  return bound;
}

}  // namespace

double combined_error(double aliasing, double magnification, int dimensions, bool is_double) {
  const double unit = is_double ? 0x1p-53 : 0x1p-24;
  const double rounding = unit * std::max(3.5, (dimensions == 3 ? 6 : 3) * magnification);
  return std::sqrt(aliasing_margin * aliasing_margin * aliasing * aliasing +
                   1.3 * rounding * rounding);
}

double predict_error(const GridPlan& plan, bool is_double, bool strict) {
  const bool has_few_modes = plan.mode_count() <= few_modes;
  double aliasing_power = 0;
  double magnification = 1;
  for_each_axis(
      plan,
      [&](const GridAxis& axis) {
        return axis_error(axis.modes, axis.cells, plan.width, axis.beta);
      },
      [&](const AxisError& error) {
        const double aliasing = has_few_modes ? error.worst_aliasing : error.mean_aliasing;
        aliasing_power += aliasing * aliasing;
        magnification *= strict ? error.worst_rounding : error.mean_rounding;
      });
  if (strict) {
    return std::hypot(aliasing_bound(plan),
                      combined_error(0, magnification, plan.dimensions, is_double));
  }
  const double margin = plan.dimensions == 1 && !has_few_modes ? extra_line_margin : 1;
  return combined_error(margin * std::sqrt(aliasing_power), magnification, plan.dimensions,
                        is_double);
}

double with_moved_points(double error, const GridPlan& plan, double quantum, bool strict) {
  double corner_phase = 0;
  double mean_power = 0;
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    const double phase = std::numbers::pi / plan.axes[axis].oversampling() * quantum / 2;
    corner_phase += phase;
    mean_power += phase * phase / 3;
  }
  if (strict) return error + corner_phase * (1 + error);
  return std::hypot(error, plan.mode_count() <= few_modes ? corner_phase : std::sqrt(mean_power));
}

double optimistic_error(const GridPlan& plan) {
  double sum = 0;
  for_each_axis(
      plan,
      [&](const GridAxis& axis) { return aliasing_estimate(plan.width, axis.oversampling()); },
      [&](double estimate) { sum += estimate * estimate; });
  return 0.8 * aliasing_margin * std::sqrt(sum);
}

double chance_margin(std::int64_t independent_numbers) {
  const auto count = static_cast<double>(std::max<std::int64_t>(independent_numbers, 1));
  return std::max(1.0, std::sqrt(std::sqrt(1024 / count)));
}

std::int64_t count_occupied_cells(const Points& points, const Options& options) {
  constexpr std::int64_t most_sampled = 256;
  constexpr int hash_bits = 12;
  const std::int64_t sampled = points.sets > 0 ? std::min(points.count, most_sampled) : 0;
  const auto maps = coordinate_maps(options);
  std::bitset<1 << hash_bits> seen;
  for (std::int64_t index = 0; index < sampled; ++index) {
    const std::int64_t point = sampled_index(index, sampled, points.count);
    std::uint64_t hash = 0;
    for (int axis = 0; axis < points.dimensions; ++axis) {
      const double coordinate = coordinate_of(points, point, axis);
      if (!is_usable(coordinate, maps[axis])) return 0;  // Sorting the points will name it.
      const double cycles = (coordinate - maps[axis].origin) * maps[axis].cycles_per_unit.high;
      const double cell = (cycles - std::floor(cycles)) * static_cast<double>(options.modes[axis]);
      hash = (hash + static_cast<std::int64_t>(cell) + 1) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    }
    seen[hash >> (64 - hash_bits)] = true;
  }
  const auto cells = static_cast<std::int64_t>(seen.count());
  // Where few of the sampled points share a cell, the sample does not tell how many cells there
  // are.
  return 4 * cells > 3 * sampled ? 0 : static_cast<std::int64_t>(std::bit_floor(seen.count()));
}

}  // namespace nufft
