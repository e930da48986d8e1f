#include "fields/fourier/coordinates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/roles.hpp"
#include "plan/planner.hpp"

namespace nufft::fourier {
namespace {

constexpr std::int64_t sampled_runs = 16;
constexpr std::int64_t run_points = 1 << 16;

bool is_sampled(const io::Array& points) {
  return points.shape()[0] * points.shape()[1] > sampled_runs * run_points;
}

/// From the least to the largest coordinate of each axis: of all points, or of runs at even steps.
std::vector<double> lengths_spanned(const io::Array& points) {
  const std::int64_t count = points.shape()[1];
  const std::int64_t dimensions = points.shape()[2];
  std::vector<io::Extent> extents(dimensions, {HUGE_VAL, -HUGE_VAL});
  if (!is_sampled(points)) extents = io::coordinate_extents(points);
  for (std::int64_t run = 0; run < sampled_runs && is_sampled(points); ++run) {
    const std::int64_t length = std::min(count, run_points);
    std::vector<double> numbers(length * dimensions);
    points.read(
        {run * points.shape()[0] / sampled_runs, (count - length) / (sampled_runs - 1) * run, 0},
        {1, length, dimensions}, std::span(numbers));
    for (std::size_t index = 0; index < numbers.size(); ++index) {
      auto& [least, most] = extents[index % dimensions];
      least = std::min(least, numbers[index]);
      most = std::max(most, numbers[index]);
    }
  }
  std::vector<double> lengths(dimensions);
  std::ranges::transform(extents, lengths.begin(), [](io::Extent extent) {
    return std::max(extent.most - extent.least, 0.0);
  });
  return lengths;
}

}  // namespace

void warn_of_rounding(const io::Array& coordinates, std::span<const double> frequencies,
                      run::TaskInfo& info) {
  const double exact_up_to = coordinates.info().exact_up_to;
  if (std::isinf(exact_up_to)) return;
  double most_rounding = 0;
  double radians = 0;
  auto frequency = frequencies.begin();
  for (const auto& [least, most] : io::coordinate_extents(coordinates)) {
    const double size = std::max(-least, most);
    const bool is_rounded = size > exact_up_to && std::isfinite(size);
    const double rounding = is_rounded ? std::ldexp(0x1p-53, std::ilogb(size)) : 0;
    most_rounding = std::max(most_rounding, rounding);
    radians += 2 * std::numbers::pi * rounding * std::fabs(*frequency++);
  }
  if (radians <= info.tolerance) return;
  info.warnings.push_back(fmt::format(
      "{} is wider than double precision, and may be rounded by {:.3g}, which would be an error of "
      "up to {:.1e} in the result; subtract a start from these numbers before saving them",
      coordinates.name(), most_rounding, radians));
}

std::string describe_span(const io::Array& points, const Options& options) {
  std::vector<double> periods = lengths_spanned(points);
  const auto maps = coordinate_maps(options);
  for (std::size_t axis = 0; axis < periods.size(); ++axis)
    periods[axis] *= std::fabs(maps[axis].cycles_per_unit.high);
  const double most = std::ranges::max(periods);
  const bool has_units = options.spacing.empty();
  return fmt::format("the points, {}, span {}{:.3g} periods{}",
                     has_units ? std::array{"in radians", "in cycles",
                                            "in cycles-per-fov"}[static_cast<int>(options.units)]
                               : fmt::format("at spacing {:g}", fmt::join(options.spacing, ", ")),
                     is_sampled(points) ? "at least " : "", fmt::join(periods, " x "),
                     has_units && (most > 1.5 || most < 0.25)
                         ? "; about 1 is usual, so check transform.units"
                         : "");
}

std::vector<run::ResultAxis> mode_axes(const Options& options) {
  std::vector<run::ResultAxis> axes;
  const bool wraps = options.mode_order == ModeOrder::fft;
  for (const std::int64_t modes : options.modes) {
    const std::size_t axis = axes.size();
    const std::vector<double>& spacing = options.spacing;
    const double step = spacing.empty() ? 1 : spacing[std::min(axis, spacing.size() - 1)];
    const std::int64_t first = wraps ? 0 : -(modes / 2);
    axes.push_back({.name = spacing.empty() ? "mode" : "frequency",
                    .unit = spacing.empty() ? "" : "cycles per unit of the points",
                    .start = static_cast<double>(first) * step,
                    .step = step,
                    .wraps = wraps});
  }
  return axes;
}

}  // namespace nufft::fourier
