#include <fmt/format.h>

#include <limits>

#include "fields/sar/inputs.hpp"
#include "fields/sar/library/design.hpp"

namespace nufft::sar {
namespace {

ImageAxis read_axis(Config& config, const std::string& table) {
  const ImageAxis axis{
      config.number(table + ".start"), config.number(table + ".step"),
      config.integer(table + ".count", 1, std::numeric_limits<std::int64_t>::max())};
  if (axis.step == 0 && axis.count > 1) {
    config.fail(table + ".step", "is 0; give the size of a pixel in metres");
  }
  return axis;
}

/// One dataset [..., 3], or one for each of x, y and z.
std::vector<DatasetName> read_positions(Config& config, const std::string& key) {
  std::vector<DatasetName> names = config.datasets(key);
  if (names.size() != 1 && names.size() != 3) {
    config.fail(key,
                fmt::format("lists {} datasets; give one, or three for x, y and z", names.size()));
  }
  return names;
}

void read_scene(Config& config, BackprojectKeys& keys) {
  if (config.has("input.pixels")) {
    if (config.has("image") || config.has("input.heights")) {
      config.fail("input.pixels",
                  "stands in place of [image] and input.heights; give only one of them");
    }
    keys.pixels = read_positions(config, "input.pixels");
    return;
  }
  keys.grid = {.x = read_axis(config, "image.x"), .y = read_axis(config, "image.y")};
  keys.heights = config.optional_dataset("input.heights");
  // The default may be spelt out beside heights, since it means the same added or replaced.
  keys.grid.z = config.number("image.z", 0);
  if (keys.heights && keys.grid.z != 0) {
    config.fail("input.heights", "stands in place of image.z; give only one of them");
  }
}

std::array<Taper, 2> read_tapers(Config& config) {
  const std::string key = "backprojection.taper";
  const std::vector<std::string> names =
      config.has(key) ? config.texts(key) : std::vector{config.text(key, "none")};
  if (names.size() > 2) {
    config.fail(key,
                fmt::format("lists {} tapers; give one, or [pulses, frequencies]", names.size()));
  }
  const auto taper = [&](const std::string& name) {
    return static_cast<Taper>(config.index_of(key, name, {"none", "hann", "hamming", "taylor"}));
  };
  return {taper(names.front()), taper(names.back())};
}

BackprojectionOptions read_options(Config& config, const Accuracy& accuracy) {
  BackprojectionOptions options{
      .tolerance = accuracy.tolerance,
      .sign = read_sign(config, +1),
      .scale = read_scale(config, {}),
      .frequency_model = config.choice<FrequencyModel>(
          "backprojection.frequency_model",
          {{"stored", FrequencyModel::stored}, {"uniform", FrequencyModel::uniform}}),
      .taper = read_tapers(config),
      .interpolation = config.choice<Interpolation>(
          "backprojection.interpolation", {{"kaiser-bessel", Interpolation::kaiser_bessel},
                                           {"nearest", Interpolation::nearest},
                                           {"linear", Interpolation::linear},
                                           {"cubic", Interpolation::cubic}}),
      .skip_invalid = config.flag("backprojection.skip_invalid", false)};
  config.flag("transform.strict", false);  // Every design is for the worst frequency already.
  options.width = read_width(config);
  if (config.has("transform.oversampling")) {
    options.oversampling = config.number("transform.oversampling");
    if (options.oversampling < 1) config.fail("transform.oversampling", "must be 1 or more");
  }
  return options;
}

}  // namespace

Keys BackprojectKeys::all() {
  const Keys input{"input.values",
                   "input.frequencies",
                   "input.positions",
                   "input.receiver_positions",
                   "input.reference_range",
                   "input.range_correction",
                   "input.phase_correction",
                   "input.heights",
                   "input.pixels"};
  const Keys image{"image.x.start", "image.x.step",  "image.x.count", "image.y.start",
                   "image.y.step",  "image.y.count", "image.z"};
  const Keys method{"backprojection.frequency_model", "backprojection.taper",
                    "backprojection.interpolation", "backprojection.skip_invalid"};
  return run::join_keys({input, image, method, axis_keys, transform_keys});
}

BackprojectKeys BackprojectKeys::read(Config& config) {
  if (config.has("input.batch_axes")) {
    config.fail("input.batch_axes", "is not used by the task backproject, which forms one image");
  }
  BackprojectKeys keys{.values = config.datasets("input.values"),
                       .positions = read_positions(config, "input.positions"),
                       .frequencies = config.dataset("input.frequencies"),
                       .reference_range = config.optional_dataset("input.reference_range"),
                       .range_correction = config.optional_dataset("input.range_correction"),
                       .phase_correction = config.optional_dataset("input.phase_correction"),
                       .axes = AxisKeys::read(config),
                       .accuracy = Accuracy::read(config)};
  if (config.has("input.receiver_positions")) {
    keys.receiver_positions = read_positions(config, "input.receiver_positions");
  }
  read_scene(config, keys);
  keys.options = read_options(config, keys.accuracy);
  try {
    validate(keys.options, keys.accuracy.precision != Accuracy::Choice::single);
    if (keys.pixels.empty()) validate_grid(keys.grid);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", config.name(), error.what()));
  }
  return keys;
}

}  // namespace nufft::sar
