// What the planner reads from the caller's options: their limits, and the meaning of coordinates.

#include <fmt/format.h>

#include <cmath>

#include "nufft/errors.hpp"
#include "plan/planner.hpp"

namespace nufft {
namespace {

constexpr double max_oversampling = 16;

void validate_modes(const Shape& modes) {
  if (modes.empty() || modes.size() > max_dimensions) {
    throw InputError(fmt::format("modes has {} sizes; give 1, 2 or 3", modes.size()));
  }
  for (const std::int64_t size : modes) {
    if (size < 1) {
      throw InputError(
          fmt::format("modes is {}; each size must be 1 or more", format_shape(modes)));
    }
  }
  checked_product(modes, "the modes");
}

void validate_per_axis(const char* name, const std::vector<double>& values, std::size_t axes) {
  if (values.size() > 1 && values.size() != axes) {
    throw InputError(fmt::format("{} has {} numbers, but modes has {} axes; give one, or one each",
                                 name, values.size(), axes));
  }
  for (const double value : values) {
    if (!std::isfinite(value)) {
      throw InputError(fmt::format("{} holds {}; it must be finite", name, value));
    }
  }
}

void validate_accuracy(const Options& options, bool is_double) {
  if (!(options.tolerance > 0 && options.tolerance < 1)) {
    throw InputError(fmt::format("tolerance is {}; it must lie between 0 and 1, such as 1e-5",
                                 options.tolerance));
  }
  if (options.tolerance < tightest_tolerance(is_double)) {
    throw InputError(fmt::format(
        "tolerance {:g} cannot be met in {} precision; the best that can is {:g}{}",
        options.tolerance, is_double ? "double" : "single", tightest_tolerance(is_double),
        is_double ? "" : fmt::format(", or {:g} in double", tightest_tolerance(true))));
  }
  const int widest = is_double ? max_width<double> : max_width<float>;
  if (options.width != 0 && (options.width < min_width || options.width > widest)) {
    throw InputError(
        fmt::format("width is {}; give {} to {} in single precision, or to {} in double",
                    options.width, min_width, max_width<float>, max_width<double>));
  }
  if (options.oversampling != 0 &&
      !(options.oversampling > 1 && options.oversampling <= max_oversampling)) {
    throw InputError(fmt::format("oversampling is {}; it must be above 1 and at most {}",
                                 options.oversampling, max_oversampling));
  }
}

double for_axis(const std::vector<double>& values, std::size_t axis) {
  return values[values.size() == 1 ? 0 : axis];
}

}  // namespace

void validate(const Options& options, bool is_double) {
  validate_modes(options.modes);
  validate_accuracy(options, is_double);
  if (options.sign != 1 && options.sign != -1) {
    throw InputError(fmt::format("sign is {}; give +1 or -1", options.sign));
  }
  validate_per_axis("spacing", options.spacing, options.modes.size());
  validate_per_axis("origin", options.origin, options.modes.size());
  for (const double step : options.spacing) {
    if (!(std::fabs(step) > 1e-200 && std::fabs(step) < 1e200)) {
      throw InputError(fmt::format(
          "spacing holds {}; the step between modes must be 1e-200 to 1e200 in size", step));
    }
  }
  if (!options.spacing.empty() && options.units != Units::radians) {
    throw InputError("both spacing and units are set, and each fixes the period; keep one");
  }
  const double widest_scale = is_double ? 1e290 : 1e30;
  const double scale = std::fabs(options.scale);
  if (scale != 0 && !(scale <= widest_scale && scale >= 1 / widest_scale)) {
    throw InputError(fmt::format("scale is {}; in this precision its size must be {:g} to {:g}",
                                 options.scale, 1 / widest_scale, widest_scale));
  }
  if (options.batch < 1) {
    throw InputError(fmt::format("batch is {}; it must be 1 or more", options.batch));
  }
  if (options.expected_points < 0 || options.compute.memory_limit < 0) {
    throw InputError("expected_points and memory_limit cannot be negative");
  }
}

std::array<CoordinateMap, max_dimensions> coordinate_maps(const Options& options) {
  std::array<CoordinateMap, max_dimensions> maps{};
  for (std::size_t axis = 0; axis < options.modes.size(); ++axis) {
    CoordinateMap& map = maps[axis];
    if (!options.origin.empty()) map.origin = for_axis(options.origin, axis);
    if (!options.spacing.empty()) {
      map.cycles_per_unit = {for_axis(options.spacing, axis), 0};
    } else if (options.units == Units::radians) {
      map.cycles_per_unit = cycles_per_radian;
    } else if (options.units == Units::cycles_per_fov) {
      map.cycles_per_unit = divide(1, static_cast<double>(options.modes[axis]));
    }
  }
  return maps;
}

}  // namespace nufft
