#include "fields/sar/keys.hpp"

#include <fmt/format.h>

#include <limits>

#include "config/solver_keys.hpp"
#include "fields/sar/library/design.hpp"
#include "fields/sar/map/crs.hpp"
#include "fields/sar/map/map_result.hpp"
#include "io/endings.hpp"
#include "run/task.hpp"

// A key that is read with a fallback enters the stored config. So keys that came after the first
// release are read only where they are given, and an older job still resumes.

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

void read_heights(Config& config, SceneKeys& scene) {
  const std::string key = "input.heights";
  if (!config.has(key)) return;
  if (!config.is_text(key) || !has_ending(config.text(key), geotiff_format().endings)) {
    scene.heights = config.dataset(key);
    return;
  }
  if (!map_obstacle().empty())
    config.fail(key, fmt::format("is a GeoTIFF, but {}", map_obstacle()));
  scene.terrain = config.path(key).string();
  if (config.has("input.heights_above")) scene.heights_above = config.text("input.heights_above");
}

SceneKeys read_scene(Config& config, bool reads_cphd) {
  SceneKeys scene;
  if (config.has("input.pixels")) {
    if (config.has("image") || config.has("input.heights")) {
      config.fail("input.pixels",
                  "stands in place of [image] and input.heights; give only one of them");
    }
    scene.pixels = read_positions(config, "input.pixels");
    return scene;
  }
  const bool has_axes = !reads_cphd || config.has("image.x") || config.has("image.y");
  if (has_axes) scene.grid = {.x = read_axis(config, "image.x"), .y = read_axis(config, "image.y")};
  if (config.has("image.pixel")) {
    if (has_axes)
      config.fail(
          "image.pixel",
          "is for a grid that a CPHD file gives; leave out either it or image.x and image.y");
    scene.pixel_metres = config.number("image.pixel");
    if (scene.pixel_metres <= 0) config.fail("image.pixel", "must be a size in metres, above 0");
  }
  if (config.has("image.crs")) {
    scene.crs = config.text("image.crs");
    Crs(scene.crs, config.name() + ": image.crs");  // NOLINT(bugprone-unused-raii): it only checks.
  }
  read_heights(config, scene);
  if (scene.heights && !has_axes)
    config.fail("input.heights", "is an array, which needs image.x and image.y; or name a GeoTIFF");
  if (!scene.terrain.empty() && has_axes && scene.crs.empty()) {
    config.fail("input.heights",
                "is a terrain model, which needs image.crs to say where on the Earth image.x and "
                "image.y are");
  }
  // The default may be spelt out beside heights, since it means the same added or replaced.
  scene.has_z = config.has("image.z");
  if (scene.has_z || !reads_cphd) scene.grid.z = config.number("image.z", 0);
  if (config.has("input.heights") && scene.grid.z != 0) {
    config.fail("input.heights", "stands in place of image.z; give only one of them");
  }
  return scene;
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

BackprojectionOptions read_options(Config& config, const Accuracy& accuracy, bool reads_cphd) {
  BackprojectionOptions options{
      .tolerance = accuracy.tolerance,
      .sign = reads_cphd ? +1 : read_sign(config, +1),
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

void read_aperture(Config& config, RadarKeys& keys) {
  if (keys.reads_cphd) {
    config.use_input_file();
    for (const char* key :
         {"input.receiver_positions", "input.reference_range", "transform.sign"}) {
      if (config.has(key))
        config.fail(key,
                    "is supplied by a CPHD file; leave it out, or name input.positions and "
                    "input.frequencies too");
    }
    if (config.has("input.channel")) keys.channel = config.text("input.channel");
    keys.applies_dwell = config.flag("backprojection.dwell", true);
  } else {
    keys.positions = read_positions(config, "input.positions");
    keys.frequencies = config.dataset("input.frequencies");
    keys.reference_range = config.optional_dataset("input.reference_range");
    if (config.has("input.receiver_positions"))
      keys.receiver_positions = read_positions(config, "input.receiver_positions");
  }
  keys.range_correction = config.optional_dataset("input.range_correction");
  keys.phase_correction = config.optional_dataset("input.phase_correction");
}

/// Those that only `backproject` has.
void read_method(Config& config, ImagingKeys& imaging) {
  if (config.has("backprojection.method")) {
    imaging.method = config.choice<BackprojectionMethod>(
        "backprojection.method", {{"auto", BackprojectionMethod::automatic},
                                  {"direct", BackprojectionMethod::direct},
                                  {"factorised", BackprojectionMethod::factorised}});
  }
  imaging.autofocus =
      config.has("backprojection.autofocus") && config.flag("backprojection.autofocus");
  if (!config.has("solver")) return;
  imaging.penalty = read_penalty(config);
  imaging.solver = read_solver(config, imaging.penalty);
  if (imaging.penalty.couples_frames())
    config.fail("solver.frame_strength", "couples frames, but backproject forms one image");
  if (imaging.is_proximal() && config.has("input.pixels"))
    config.fail("solver.penalty", "compares neighbours, and needs a grid in place of input.pixels");
  if (imaging.options.taper != std::array{Taper::none, Taper::none})
    config.fail("backprojection.taper", "cannot go with [solver], which would undo it");
  if (imaging.method == BackprojectionMethod::factorised) {
    config.fail(
        "backprojection.method",
        "cannot be \"factorised\" with [solver], which needs the exact adjoint of projection");
  }
  imaging.method = BackprojectionMethod::direct;
}

void read_output(Config& config, RadarKeys& keys) {
  ImagingKeys& imaging = keys.imaging;
  imaging.writes_geotiff = has_ending(config.text("output.file"), geotiff_format().endings);
  const bool is_on_a_map =
      keys.scene.pixels.empty() && (!keys.scene.crs.empty() || keys.scene.grid.x.count == 0);
  if (imaging.writes_geotiff && !is_on_a_map) {
    config.fail("output.file",
                "is a GeoTIFF, which needs a grid on a map; set image.crs, or end the name in .h5");
  }
  const bool is_amplitude =
      config.has("output.values") &&
      config.choice<bool>("output.values", {{"complex", false}, {"amplitude", true}});
  if (!config.has("output.looks")) return;
  const std::vector<std::int64_t> looks = config.integers("output.looks", 1, 1 << 20);
  if (looks.size() > 2) config.fail("output.looks", "must be one number, or [rows, columns]");
  imaging.looks = {looks.front(), looks.back()};
  if (looks.front() * looks.back() > 1 && !(is_amplitude && imaging.writes_geotiff)) {
    config.fail("output.looks",
                "averages intensities, and needs output.values = \"amplitude\" and a .tif file");
  }
}

}  // namespace

Keys RadarKeys::all() {
  const Keys input{"input.values",
                   "input.frequencies",
                   "input.positions",
                   "input.receiver_positions",
                   "input.reference_range",
                   "input.range_correction",
                   "input.phase_correction",
                   "input.channel",
                   "input.heights",
                   "input.heights_above",
                   "input.pixels"};
  const Keys image{"image.x.start", "image.x.step", "image.x.count",
                   "image.y.start", "image.y.step", "image.y.count",
                   "image.z",       "image.crs",    "image.pixel"};
  const Keys method{"backprojection.frequency_model",
                    "backprojection.taper",
                    "backprojection.interpolation",
                    "backprojection.skip_invalid",
                    "backprojection.method",
                    "backprojection.autofocus",
                    "backprojection.dwell"};
  return run::join_keys({input,
                         image,
                         method,
                         {"output.values", "output.looks"},
                         axis_keys,
                         transform_keys,
                         solver_keys,
                         penalty_keys});
}

RadarKeys RadarKeys::read(Config& config, Direction direction) {
  const bool projects = direction == Direction::forward;
  if (config.has("input.batch_axes")) {
    config.fail("input.batch_axes",
                fmt::format("is not used by the task {} one image",
                            projects ? "project, which takes" : "backproject, which forms"));
  }
  RadarKeys keys{.reads_cphd = !config.has("input.positions") && !config.has("input.frequencies") &&
                               (projects || !config.has("input.values"))};
  if (projects || !keys.reads_cphd) keys.values = config.datasets("input.values");
  read_aperture(config, keys);
  keys.axes = AxisKeys::read(config);
  keys.scene = read_scene(config, keys.reads_cphd);
  ImagingKeys& imaging = keys.imaging;
  imaging = {.direction = direction, .accuracy = Accuracy::read(config)};
  imaging.options = read_options(config, imaging.accuracy, keys.reads_cphd);
  if (projects) {
    imaging.method = BackprojectionMethod::direct;
  } else {
    read_method(config, imaging);
    read_output(config, keys);
  }
  try {
    validate(imaging.options, imaging.accuracy.precision != Accuracy::Choice::single);
    if (keys.scene.grid.x.count != 0) validate_grid(keys.scene.grid);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", config.name(), error.what()));
  }
  return keys;
}

}  // namespace nufft::sar
