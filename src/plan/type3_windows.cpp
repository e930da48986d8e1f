#include "plan/type3_windows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <tuple>

#include "core/recent_values.hpp"
#include "plan/planner.hpp"

namespace nufft {
namespace {

/// Errors are tabulated at this many steps from a cloud's centre to its rim.
constexpr int steps = 48;
/// With this few points, data need not average over them, so the rim is planned for.
constexpr std::int64_t few_points = 256;
/// On a line, or within this few cells, the points' offsets need not average either. Then the
/// aliases from either side add in phase, and so do the two windows' errors: sqrt(2) for each.
constexpr double few_cells = 16;
constexpr double coherent_margin = 2;

/// For each sampled point, the step at or beyond it on each gridded axis.
using Places = std::vector<std::array<std::uint8_t, max_dimensions>>;

Places places_of(const Cloud& cloud, std::span<const int> axes) {
  Places places(cloud.sample[0].size());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const int axis = axes[index];
    for (std::size_t point = 0; point < places.size(); ++point) {
      const double distance = std::fabs(cloud.sample[axis][point] - cloud.centre[axis]);
      const double share = distance < cloud.reach[axis] ? distance / cloud.reach[axis] : 1;
      places[point][index] = static_cast<std::uint8_t>(std::ceil(share * steps));
    }
  }
  return places;
}

/// One axis's errors from the centre of the band to its edge.
struct Profile {
  AxisError whole;
  std::array<double, steps + 1> aliasing;
  std::array<double, steps + 1> magnification;
};

Profile profile_of(const WindowChoice& window) {
  constexpr std::int64_t modes = 4000;
  const double oversampling = std::min(window.oversampling, max_useful_oversampling);
  Profile profile{};
  profile.whole = axis_error(modes, std::llround(oversampling * modes), window.width, window.beta);
  const double edge = 0.5 / oversampling;
  const double at_edge = unscaled_transform(edge, window.width, window.beta);
  for (int step = 0; step <= steps; ++step) {
    const double frequency = edge * step / steps;
    profile.aliasing[step] = mode_aliasing(frequency, window.width, window.beta);
    profile.magnification[step] = profile.whole.worst_rounding * at_edge /
                                  unscaled_transform(frequency, window.width, window.beta);
  }
  return profile;
}

/// The worse of the sampled points and evenly spread ones. The other cloud may be a lattice, or a
/// few clusters, whose aliases on the several axes add up in phase.
StageError error_over(const Profile& profile, const Cloud& cloud, const Places& places,
                      int dimensions, bool strict) {
  double aliasing = 0;
  double magnification = 0;
  for (const auto& place : places) {
    double sum = 0;
    double product = 1;
    for (int axis = 0; axis < dimensions; ++axis) {
      sum += profile.aliasing[place[axis]];
      product *= profile.magnification[place[axis]];
    }
    aliasing += sum * sum;
    magnification += product * product;
  }
  const auto count = static_cast<double>(places.size());
  const AxisError& even = profile.whole;
  const bool at_rim = strict || cloud.count <= few_points;
  return {
      std::max(std::sqrt(aliasing / count), at_rim ? dimensions * even.worst_aliasing
                                                   : std::sqrt(dimensions) * even.mean_aliasing),
      std::max(std::sqrt(magnification / count),
               std::pow(strict ? even.worst_rounding : even.mean_rounding, dimensions))};
}

std::vector<WindowChoice> list_windows(const Options& options, bool is_double, Effort effort) {
  const int widest = options.width > 0 ? options.width
                     : is_double       ? max_width<double>
                                       : max_width<float>;
  std::vector<double> oversamplings{1.25, 1.3, 1.4, 1.5, 1.6, 1.75, 2, 2.25, 2.5, 3, 4};
  if (effort == Effort::quick) oversamplings = {1.3, 1.6, 2, 3};
  if (options.oversampling > 0) oversamplings.push_back(options.oversampling);
  const double tolerance = std::min(options.tolerance, loosest_tolerance);

  const int most_widths = effort == Effort::quick ? 3 : 4;
  std::vector<WindowChoice> windows;
  for (const double oversampling : oversamplings) {
    int tried = 0;
    for (int width = std::max(options.width, min_width); width <= widest && tried < most_widths;
         ++width) {
      // The most accurate windows are always rated, for the message of a refusal.
      const bool last = width == widest && (oversampling == max_useful_oversampling ||
                                            oversampling == options.oversampling);
      if (aliasing_estimate(width, oversampling) > tolerance / 2 && !last) continue;
      windows.push_back({width, oversampling, choose_beta(width, oversampling, options.strict)});
      ++tried;
    }
  }
  return windows;
}

}  // namespace

std::vector<WindowChoice> rate_windows(const Options& options, bool is_double, const Cloud& sources,
                                       const Cloud& targets, std::span<const int> axes,
                                       double least_span, Effort effort) {
  static auto& profiles = RecentValues<std::tuple<int, double, double>, Profile>::create(128);
  const Places source_places = places_of(sources, axes);
  const Places target_places = places_of(targets, axes);
  const int dimensions = static_cast<int>(axes.size());
  std::vector<WindowChoice> windows = list_windows(options, is_double, effort);
  const bool is_coherent = dimensions == 1 || least_span < few_cells;
  for (WindowChoice& window : windows) {
    const auto profile = profiles.get({window.width, window.oversampling, window.beta},
                                      [&] { return profile_of(window); });
    window.spreading = error_over(*profile, targets, target_places, dimensions, options.strict);
    window.evaluation = error_over(*profile, sources, source_places, dimensions, options.strict);
    if (!is_coherent) continue;
    window.spreading.aliasing *= coherent_margin;
    window.evaluation.aliasing *= coherent_margin;
  }
  return windows;
}

double predict_type3_error(const WindowChoice& spreading, const WindowChoice& evaluation,
                           int dimensions, bool is_double) {
  // Dividing by the spreading window's transform magnifies all that the type 2 gets wrong.
  const double magnification = spreading.spreading.magnification;
  const StageError& second = evaluation.evaluation;
  const double aliasing =
      std::hypot(spreading.spreading.aliasing, std::max(1.0, magnification) * second.aliasing);
  return std::hypot(
      combined_error(aliasing, magnification * second.magnification, dimensions, is_double),
      combined_error(0, magnification, dimensions, is_double));
}

}  // namespace nufft
