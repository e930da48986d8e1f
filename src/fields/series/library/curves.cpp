#include "fields/series/library/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <vector>

#include "math/coordinates.hpp"

namespace nufft::series {
namespace {

/// They add up to 1.
std::vector<double> weights_of(const Curve& curve) {
  std::vector<double> weights(curve.size(), 1);
  if (!curve.errors.empty()) {
    const double least = std::ranges::min(curve.errors);
    std::ranges::transform(curve.errors, weights.begin(),
                           [&](double error) { return (least / error) * (least / error); });
  }
  double total = 0;
  for (const double weight : weights) total += weight;
  for (double& weight : weights) weight /= total;
  return weights;
}

/// Takes the weighted mean out of the numbers, and returns their weighted rms. They are first
/// measured from the one of most weight, so that equal numbers give exactly 0 and large ones lose
/// nothing, and scaled so that no square overflows.
double centre(std::span<const double> numbers, std::span<const double> weights,
              std::span<double> centred) {
  if (numbers.empty()) return 0;
  const double origin = numbers[std::ranges::max_element(weights) - weights.begin()];
  double mean = 0, largest = 0, variance = 0;
  for (std::size_t point = 0; point < numbers.size(); ++point)
    mean += weights[point] * (numbers[point] - origin);
  for (std::size_t point = 0; point < numbers.size(); ++point) {
    centred[point] = (numbers[point] - origin) - mean;
    largest = std::max(largest, std::fabs(centred[point]));
  }
  if (largest == 0) return 0;
  for (std::size_t point = 0; point < numbers.size(); ++point)
    variance += weights[point] * (centred[point] / largest) * (centred[point] / largest);
  return largest * std::sqrt(variance);
}

void standardise(const Curve& curve, std::span<const double> weights,
                 std::span<double> deviations) {
  const double rms = centre(curve.values, weights, deviations);
  for (double& deviation : deviations) deviation = rms > 0 ? deviation / rms : 0;
}

double highest(const FrequencyGrid& grid) {
  return grid.start + static_cast<double>(grid.count - 1) * grid.step;
}

void require_usable(std::span<const double> numbers, std::string_view name, double above) {
  const auto bad = std::ranges::find_if(
      numbers, [&](double number) { return !(std::fabs(number) < 1e300 && number > above); });
  if (bad == numbers.end()) return;
  throw InputError(fmt::format("{}[{}] is {}; it must be finite{}", name, bad - numbers.begin(),
                               *bad, above == 0 ? " and above 0" : ""));
}

}  // namespace

std::int64_t curve_count(const LightCurves& curves) {
  return curves.offsets.empty() ? 1 : std::ssize(curves.offsets) - 1;
}

Curve curve_at(const LightCurves& curves, std::int64_t index) {
  if (curves.offsets.empty()) return {curves.times, curves.values, curves.errors};
  const auto own = [&](std::span<const double> all) {
    return all.empty() ? all
                       : all.subspan(curves.offsets[index],
                                     curves.offsets[index + 1] - curves.offsets[index]);
  };
  return {own(curves.times), own(curves.values), own(curves.errors)};
}

std::int64_t longest_curve(const LightCurves& curves) {
  std::int64_t longest = 0;
  for (std::int64_t index = 0; index < curve_count(curves); ++index)
    longest = std::max(longest, curve_at(curves, index).size());
  return longest;
}

double span_of(const Curve& curve) {
  if (curve.times.empty()) return 0;
  const auto [first, last] = std::ranges::minmax(curve.times);
  return last - first;
}

void validate(const FrequencyGrid& grid) {
  if (grid.count < 1 || grid.count > max_frequencies) {
    throw InputError(
        fmt::format("there are {} frequencies; give from 1 to {}", grid.count, max_frequencies));
  }
  if (!(grid.start >= 0 && grid.step > 0 && std::isfinite(highest(grid)))) {
    throw InputError(fmt::format(
        "the frequencies have the start {} and the step {}; the start must be 0 or more, and the "
        "step above 0",
        grid.start, grid.step));
  }
}

void validate(const LightCurves& curves, const FrequencyGrid& grid) {
  const std::int64_t points = std::ssize(curves.times);
  if (std::ssize(curves.values) != points ||
      (!curves.errors.empty() && std::ssize(curves.errors) != points)) {
    throw InputError(fmt::format("there are {} times, but {} values and {} errors", points,
                                 curves.values.size(), curves.errors.size()));
  }
  if (!curves.offsets.empty() && (curves.offsets.front() != 0 || curves.offsets.back() != points ||
                                  !std::ranges::is_sorted(curves.offsets))) {
    throw InputError(
        fmt::format("offsets must go from 0 to the {} points, and never fall", points));
  }
  require_usable(curves.times, "times", -HUGE_VAL);
  require_usable(curves.values, "values", -HUGE_VAL);
  require_usable(curves.errors, "errors", 0);
  for (std::int64_t index = 0; index < curve_count(curves); ++index) {
    const double cycles = span_of(curve_at(curves, index)) * (highest(grid) + grid.step);
    if (cycles <= max_cycles) continue;
    throw InputError(fmt::format(
        "curve {} spans {:g} cycles of the highest frequency, and at most {:g} can be counted; "
        "times and frequencies must have matching units",
        index, cycles, max_cycles));
  }
}

FrequencyGrid grid_for_periods(double span, double min_period, double max_period,
                               double oversampling) {
  if (!(span > 0)) throw InputError("all times are the same, so no step follows from their span");
  if (!(min_period > 0 && oversampling > 0 && max_period >= 0))
    throw InputError("min_period, max_period and oversampling must be above 0");
  const double longest = max_period > 0 ? max_period : span;
  if (min_period > longest) {
    throw InputError(fmt::format("min_period is {:g}, which is above {}, {:g}", min_period,
                                 max_period > 0 ? "max_period" : "the span of the times", longest));
  }
  const double step = 1 / (oversampling * span);
  const double count = std::ceil((1 / min_period - 1 / longest) / step) + 1;
  if (!(count <= static_cast<double>(max_frequencies))) {
    throw InputError(fmt::format(
        "min_period = {:g} over times that span {:g} needs {:.3g} frequencies, and the most is {}; "
        "give the period in the unit of the times",
        min_period, span, count, max_frequencies));
  }
  return {1 / longest, step, static_cast<std::int64_t>(count)};
}

void standardise(const Curve& curve, std::span<double> deviations) {
  standardise(curve, weights_of(curve), deviations);
}

void fill_epochs(const Curve& curve, const FrequencyGrid& grid, std::span<Epoch> epochs) {
  const std::vector<double> weights = weights_of(curve);
  std::vector<double> deviations(curve.size());
  standardise(curve, weights, deviations);
  for (std::int64_t point = 0; point < curve.size(); ++point) {
    const DoubleDouble time = exact_sum(curve.times[point], -curve.times[curve.size() / 2]);
    const DoubleDouble cycles = multiply(time, {grid.step});
    epochs[point] = {weights[point], deviations[point], fractional_turns(grid.start, time),
                     exact_sum(cycles.high - std::rint(cycles.high), cycles.low)};
  }
}

double false_alarm(const Curve& curve, const FrequencyGrid& grid, double power) {
  if (curve.size() < 4 || power <= 0) return 1;
  std::vector<double> centred(curve.size());
  const double bandwidth = highest(grid) * std::sqrt(4 * std::numbers::pi) *
                           centre(curve.times, weights_of(curve), centred);
  const auto freedom = static_cast<double>(curve.size() - 1);
  // lgamma itself writes its sign to a global.
  int sign = 0;
  const double gamma = std::exp(lgamma_r(freedom / 2, &sign) - lgamma_r((freedom - 1) / 2, &sign));
  const double crossings =
      gamma * bandwidth * std::pow(1 - power, (freedom - 3) / 2) * std::sqrt(power);
  return -std::expm1(-crossings) + std::pow(1 - power, (freedom - 2) / 2) * std::exp(-crossings);
}

}  // namespace nufft::series
