#include "config/transform_keys.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "plan/planner.hpp"
#include "plan/type3_planner.hpp"

namespace nufft {

namespace {

std::vector<double> read_per_axis(Config& config, const std::string& key, std::size_t axes) {
  if (!config.has(key)) return {};
  std::vector<double> numbers = config.numbers(key);
  if (numbers.size() != 1 && numbers.size() != axes) {
    config.fail(key, fmt::format("has {} numbers, but transform.modes has {}; give one, or one "
                                 "per axis",
                                 numbers.size(), axes));
  }
  return numbers;
}

/// Adds `width` and `oversampling`, and judges the whole.
Options with_window_keys(Config& config, const Accuracy& accuracy, Options options,
                         void (*judge)(const Options&, bool)) {
  options.width = read_width(config);
  if (config.has("transform.oversampling")) {
    options.oversampling = config.number("transform.oversampling");
    if (options.oversampling <= 1) config.fail("transform.oversampling", "must be above 1");
  }
  try {
    judge(options, accuracy.precision != Accuracy::Choice::single);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: in [transform], {}", config.name(), error.what()));
  }
  return options;
}

}  // namespace

Accuracy Accuracy::read(Config& config) {
  const double tolerance = config.number("transform.tolerance", Accuracy{}.tolerance);
  if (tolerance <= 0 || tolerance > loosest_tolerance) {
    config.fail("transform.tolerance", fmt::format("must be above 0 and at most {}, not {}",
                                                   loosest_tolerance, tolerance));
  }
  return {tolerance,
          config.choice<Choice>("transform.precision", {{"auto", Choice::automatic},
                                                        {"single", Choice::single},
                                                        {"double", Choice::double_precision}})};
}

double read_scale(Config& config, const Shape& modes) {
  const std::string key = "transform.scale";
  if (config.has(key) && !config.is_text(key)) return config.number(key);
  const std::string name = config.text(key, "none");
  if (name == "none") return 1;
  if (modes.empty())
    config.fail(key, R"(must be "none" or a number, as there are no modes to count)");
  if (name != "unitary") {
    config.fail(key, fmt::format(R"(must be "none", "unitary" or a number, not "{}")", name));
  }
  return 1 / std::sqrt(static_cast<double>(checked_product(modes, "transform.modes")));
}

int read_width(Config& config) {
  if (!config.has("transform.width")) return 0;
  return static_cast<int>(config.integer("transform.width", min_width, max_width<double>));
}

int read_sign(Config& config, int fallback) {
  constexpr std::int64_t any = std::numeric_limits<std::int64_t>::max();
  const std::int64_t sign = config.integer("transform.sign", -any, any, fallback);
  if (sign != 1 && sign != -1) {
    config.fail("transform.sign", fmt::format("must be 1 or -1, not {}", sign));
  }
  return static_cast<int>(sign);
}

Options read_transform_options(Config& config, const Accuracy& accuracy, bool sign_is_of_type2) {
  Options options{
      .modes = config.integers("transform.modes", 1, std::numeric_limits<std::int64_t>::max()),
      .tolerance = accuracy.tolerance,
      .strict = config.flag("transform.strict", false),
      .sign = sign_is_of_type2 ? -read_sign(config, -1) : read_sign(config, +1)};
  const std::size_t axes = options.modes.size();
  if (axes > max_dimensions) {
    config.fail("transform.modes", fmt::format("has {} sizes; give 1 to 3", axes));
  }
  options.spacing = read_per_axis(config, "transform.spacing", axes);
  if (options.spacing.empty()) {
    options.units =
        config.choice<Units>("transform.units", {{"radians", Units::radians},
                                                 {"cycles", Units::cycles},
                                                 {"cycles-per-fov", Units::cycles_per_fov}});
  } else if (config.has("transform.units")) {
    config.fail("transform.spacing", "stands in place of transform.units; give only one of them");
  }
  options.origin = read_per_axis(config, "transform.origin", axes);
  options.mode_order = config.choice<ModeOrder>(
      "transform.mode_order", {{"centered", ModeOrder::centered}, {"fft", ModeOrder::fft}});
  options.scale = read_scale(config, options.modes);
  return with_window_keys(config, accuracy, options, validate);
}

Options read_type3_options(Config& config, const Accuracy& accuracy) {
  Options options{.tolerance = accuracy.tolerance,
                  .strict = config.flag("transform.strict", false),
                  .sign = read_sign(config, +1),
                  .units = config.choice<Units>(
                      "transform.units", {{"radians", Units::radians}, {"cycles", Units::cycles}}),
                  .scale = read_scale(config, {})};
  if (config.has("transform.origin")) options.origin = config.numbers("transform.origin");
  return with_window_keys(config, accuracy, options, validate_type3);
}

}  // namespace nufft
