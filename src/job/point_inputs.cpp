#include "job/point_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "job/finite.hpp"
#include "job/rounded_coordinates.hpp"
#include "plan/planner.hpp"
#include "plan/type3_planner.hpp"
#include "solve/weights.hpp"
#include "transform/device_points.hpp"

namespace nufft::job {
namespace {

constexpr int most_axes = 32;  // HDF5's limit.

std::optional<int> read_axis(Config& config, const std::string& key) {
  if (!config.has(key)) return std::nullopt;
  return static_cast<int>(config.integer(key, -most_axes, most_axes - 1));
}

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

/// Adds `width` and `oversampling`, and judges the whole.
Options with_window_keys(Config& config, const Accuracy& accuracy, Options options,
                         void (*judge)(const Options&, bool)) {
  if (config.has("transform.width")) {
    options.width =
        static_cast<int>(config.integer("transform.width", min_width, max_width<double>));
  }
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

AxisKeys AxisKeys::read(Config& config) {
  AxisKeys keys;
  keys.axes.coordinate_axis = read_axis(config, "input.coordinate_axis");
  keys.axes.complex_axis = read_axis(config, "input.complex_axis");
  if (config.read_if_empty_list("input.batch_axes")) {
    keys.axes.batch_axes.emplace();
  } else if (config.has("input.batch_axes")) {
    const Shape axes = config.integers("input.batch_axes", -most_axes, most_axes - 1);
    keys.axes.batch_axes.emplace(axes.begin(), axes.end());
  }
  if (config.has("input.transpose") && !config.read_if_empty_list("input.transpose")) {
    keys.transpose = config.datasets("input.transpose");
  }
  return keys;
}

io::Layout AxisKeys::layout(const InputFile& file) const {
  io::Layout result = axes;
  result.transpose = file.locate(transpose);
  return result;
}

PointKeys PointKeys::read(Config& config) {
  PointKeys keys{.values = config.datasets("input.values"), .axes = AxisKeys::read(config)};
  if (config.has("input.points")) keys.points = config.datasets("input.points");
  keys.axes.axes.points_per_item = config.flag("input.points_per_item", false);
  return keys;
}

io::Inputs PointKeys::open(std::span<const InputFile> files, const Shape& modes,
                           bool values_are_modes) const {
  std::vector<io::InputRequest> requests;
  for (const InputFile& file : files) {
    requests.push_back({.points = file.locate(points),
                        .values = file.locate(values),
                        .targets = file.locate(targets),
                        .coil_maps = file.locate(coil_maps),
                        .modes = modes,
                        .values_are_modes = values_are_modes,
                        .layout = axes.layout(file)});
    if (weights) requests.back().weights = file.locate(*weights);
  }
  return requests.size() == 1 ? io::resolve_inputs(requests.front())
                              : io::resolve_joined_inputs(requests);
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

Layout point_layout(const io::Inputs& inputs, const Options& options, bool is_double) {
  const bool own_points = inputs.sets() > 1;
  const Shape& chunk = inputs.values->chunk();
  Layout layout{
      .batch_shape = inputs.batch_shape,
      .output_shape = options.modes,
      .terms = inputs.values->shape()[1],
      .is_double = is_double,
      .tolerance = options.tolerance,
      .multiple = {own_points ? std::max<std::int64_t>(inputs.items() / inputs.sets(), 1) : 1},
      .chunk = {chunk[0], chunk[1]},
      .geometry_per_item = own_points,
      .preview =
          options.mode_order == ModeOrder::fft ? PreviewStyle::fft_order : PreviewStyle::magnitude,
      .notes = inputs.notes(),
      .files = inputs.files()};
  if (options.modes.empty()) return layout;
  const auto maps = coordinate_maps(options);
  std::vector<double> frequencies(options.modes.begin(), options.modes.end());
  for (std::size_t axis = 0; axis < frequencies.size(); ++axis)
    frequencies[axis] *= maps[axis].cycles_per_unit.high / 2;
  warn_of_rounding(*inputs.points, frequencies, layout);
  return layout;
}

Range sets_of(const Layout& layout, const Range& items) {
  if (!layout.geometry_per_item) return {0, 1};
  return {items.first / layout.multiple.items, items.count / layout.multiple.items};
}

Workload workload_of(const Layout& layout, std::int64_t items, std::int64_t points) {
  const std::int64_t sets = std::max<std::int64_t>(sets_of(layout, {0, items}).count, 1);
  return {layout.is_double, points, sets, std::max<std::int64_t>(items / sets, 1)};
}

Gridding gridding_over(const PointGeometry& geometry, const GridPlan& plan, Gridding::Input input) {
  const std::span<const std::byte> weights = geometry.weights<std::byte>();
  return {plan, geometry.points(), weights.empty() ? nullptr : weights.data(), input};
}

bool needs_double(const Accuracy& accuracy, const Options& options, const io::Array& values) {
  const bool is_double = accuracy.is_double(values.fits_single(), tightest_tolerance(false));
  if (is_double || accuracy.precision != Accuracy::Choice::automatic) return is_double;
  // `strict`, `width` and `oversampling` can put a tolerance beyond single precision.
  try {
    choose_design(options, {.points = 1}, {}, std::numeric_limits<double>::max());
  } catch (const InputError&) {
    return true;
  } catch (const ResourceError&) {
    return false;  // Planning for the real device will tell what is needed.
  }
  return false;
}

Options options_for(Options options, const Setting& setting) {
  options.compute = {
      .backend = setting.direct            ? Backend::direct
                 : setting.hardware.is_gpu ? Backend::gpu
                                           : Backend::cpu,
      .threads = setting.hardware.threads,
      .deterministic = setting.hardware.deterministic,
      .memory_limit = static_cast<std::int64_t>(std::clamp(setting.device_bytes, 1.0, 0x1p62))};
  return options;
}

Method method_for(const PlanInfo& info, const Shape& modes) {
  Method method{.gridding = info.gridding, .device_bytes = static_cast<double>(info.memory_bytes)};
  if (!info.gridding) return method;
  method.width = info.width;
  method.fine_grid = info.fine_grid;
  method.beta = info.beta;
  method.predicted_error = info.predicted_error;
  for (std::size_t axis = 0; axis < modes.size(); ++axis) {
    method.oversampling.push_back(static_cast<double>(info.fine_grid[axis]) /
                                  static_cast<double>(modes[axis]));
  }
  return method;
}

PointGeometry::PointGeometry(const io::Array& points, const io::Array* weights, Range sets,
                             Range range, bool is_double)
    : name_(points.name()), sets_(sets), range_(range) {
  const int dimensions = static_cast<int>(points.shape()[2]);
  const io::Block block{{sets.first, range.first, 0}, {sets.count, range.count, dimensions}};
  const io::Element coordinate{.is_double = !points.fits_single()};
  coordinate_bytes_ = block.size() * coordinate.bytes();
  coordinates_ = std::make_unique_for_overwrite<std::byte[]>(coordinate_bytes_);
  read_finite(points, block, coordinate, coordinates_.get(), {"item", "point", "coordinate"});
  const auto view = [&]<typename Coordinate>(Coordinate) {
    const auto* first = reinterpret_cast<const Coordinate*>(coordinates_.get());
    return Points::interleaved(range.count > 0 ? first : nullptr, range.count, dimensions,
                               sets.count);
  };
  points_ = coordinate.is_double ? view(double{}) : view(float{});

  const io::Element weight{.is_double = is_double};
  weight_bytes_ = weights != nullptr ? sets.count * range.count * weight.bytes() : 0;
  weights_ = std::make_unique_for_overwrite<std::byte[]>(weight_bytes_);
  if (weights == nullptr) return;
  weights_name_ = weights->name();
  read_finite(*weights, {{sets.first, range.first}, {sets.count, range.count}}, weight,
              weights_.get(), {"item", "point"});
}

double PointGeometry::bytes_per_point(const io::Array& points, const io::Array* weights,
                                      bool is_double) {
  const std::int64_t weight_bytes = weights == nullptr ? 0 : is_double ? 8 : 4;
  return static_cast<double>(points.shape()[2] * (points.fits_single() ? 4 : 8) + weight_bytes);
}

bool PointGeometry::same_numbers(const PointGeometry& other) const {
  return points_.count == other.points_.count && points_.is_double == other.points_.is_double &&
         coordinate_bytes_ == other.coordinate_bytes_ && weight_bytes_ == other.weight_bytes_ &&
         std::memcmp(coordinates_.get(), other.coordinates_.get(), coordinate_bytes_) == 0 &&
         std::memcmp(weights_.get(), other.weights_.get(), weight_bytes_) == 0;
}

void PointGeometry::naming_errors(const std::function<void()>& use) const {
  const auto item = [&](const std::string& name, std::int64_t index) {
    const std::int64_t set = sets_.first + index / range_.count;
    return set > 0 ? fmt::format("item {} of {}", set, name) : name;
  };
  const auto point = [&](std::int64_t index) { return range_.first + index % range_.count; };
  try {
    use();
  } catch (const CoordinateError& error) {
    throw InputError(
        CoordinateError(item(name_, error.index), point(error.index), error.axis, error.value)
            .what());
  } catch (const WeightError& error) {
    throw InputError(
        WeightError(item(weights_name_, error.index), point(error.index), error.value).what());
  }
}

}  // namespace nufft::job
