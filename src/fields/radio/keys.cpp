#include "fields/radio/keys.hpp"

#include <fmt/format.h>

#include <charconv>
#include <limits>
#include <numbers>

#include "fields/radio/formats/stokes.hpp"
#include "io/endings.hpp"
#include "io/views.hpp"

namespace nufft::radio {
namespace {

constexpr double degree = std::numbers::pi / 180;
constexpr std::pair<std::string_view, double> angle_units[] = {{"rad", 1},
                                                               {"deg", degree},
                                                               {"arcmin", degree / 60},
                                                               {"arcsec", degree / 3600},
                                                               {"mas", degree / 3600e3},
                                                               {"uas", degree / 3600e6}};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::optional<SkyPosition> read_centre(Config& config) {
  const std::string key = "input.phase_centre";
  if (!config.has(key)) return std::nullopt;
  const std::vector<double> degrees = config.numbers(key);
  if (degrees.size() != 2 || std::fabs(degrees[1]) > 90)
    config.fail(key, "must be [right ascension, declination], in degrees");
  return SkyPosition{degrees[0], degrees[1]};
}

void read_request(Config& config, ObservationRequest& request) {
  request.stokes = config.text("radio.stokes", "I");
  static_cast<void>(config.index_of("radio.stokes", request.stokes, stokes_names));
  if (config.has("input.uvw")) {
    if (request.stokes == "I") return;
    config.fail("radio.stokes",
                "chooses among a telescope file's correlations, and input.uvw has none");
  }
  if (config.has("input.field")) {
    request.field =
        config.is_text("input.field")
            ? config.text("input.field")
            : std::to_string(config.integer("input.field", 0, std::numeric_limits<int>::max()));
  }
  if (config.has("input.column")) request.column = config.text("input.column");
}

}  // namespace

const Keys predict_keys{"input.uvw",           "input.frequencies",  "input.values", "input.field",
                        "input.column",        "image.size",         "image.pixel",  "radio.stokes",
                        "transform.tolerance", "transform.precision"};
const Keys dirty_image_keys =
    run::join_keys({predict_keys,
                    {"input.weights", "input.phase_centre", "radio.weighting", "radio.robust",
                     "radio.channels", "radio.psf"}});
const Keys clean_keys = run::join_keys(
    {dirty_image_keys, {"clean.iterations", "clean.gain", "clean.threshold", "clean.mask"}});

InputKeys InputKeys::read(Config& config, bool has_values) {
  InputKeys keys;
  read_request(config, keys.request);
  if (!config.has("input.uvw") && !config.has("input.frequencies") &&
      !(has_values && config.has("input.values"))) {
    config.use_input_file();
    return keys;
  }
  keys.uvw = config.dataset("input.uvw");
  keys.frequencies = config.dataset("input.frequencies");
  if (!has_values) return keys;
  keys.values = config.dataset("input.values");
  keys.weights = config.optional_dataset("input.weights");
  keys.centre = read_centre(config);
  return keys;
}

std::unique_ptr<Observation> InputKeys::open(std::span<const InputFile> files) const {
  if (files.size() > 1) {
    throw InputError(
        "input.join does not apply to visibilities; join the files first, as CASA's concat does");
  }
  const InputFile& file = files.front();
  const auto array = [&](const std::optional<DatasetName>& name) {
    return name ? io::open_array(file.locate(*name)) : nullptr;
  };
  std::unique_ptr<Observation> observation =
      uvw ? open_arrays({array(uvw), array(frequencies), array(values), array(weights), centre})
          : open_telescope_file(file.path, request);
  try {
    const std::vector<double> hertz = observation->info().frequencies();
    if (hertz.empty()) throw InputError("it has no channels");
    validate(Coverage{.frequencies = hertz});
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.path.string(), error.what()));
  }
  return observation;
}

double read_pixel(Config& config) {
  const std::string key = "image.pixel";
  constexpr std::string_view advice =
      R"(must be an angle with its unit, such as "0.2mas": rad, deg, arcmin, arcsec, mas or uas)";
  if (config.has(key) && !config.is_text(key)) config.fail(key, advice);
  const std::string given = config.text(key);
  const std::string_view text = trimmed(given);
  double size = 0;
  const auto [unit, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  for (const auto& [name, radians] : angle_units) {
    if (error != std::errc{} || trimmed({unit, text.data() + text.size()}) != name) continue;
    if (!(size * radians >= 1e-30 && size * radians <= 1))
      config.fail(key, fmt::format("must be above 0 and at most 1rad, not {}", given));
    return size * radians;
  }
  config.fail(key, fmt::format("{}; it is \"{}\"", advice, given));
}

std::string format_angle(double radians) {
  std::pair chosen = angle_units[1];
  for (const auto& unit : std::span(angle_units).subspan(1)) {
    chosen = unit;
    if (radians >= 0.0999 * unit.second) break;
  }
  return fmt::format("{:.4g}{}", radians / chosen.second, chosen.first);
}

SkyGrid read_size(Config& config, double pixel) {
  const std::vector<std::int64_t> size = config.integers("image.size", 1, max_image_edge);
  if (size.size() > 2) config.fail("image.size", "must be [ny, nx]");
  return {size.front(), size.back(), pixel};
}

ImageKeys ImageKeys::read(Config& config) {
  if (config.text("output.combine", "none") != "none")
    config.fail("output.combine", "does not apply to sky images");
  ImageKeys keys{
      .sky = read_size(config, read_pixel(config)),
      .accuracy = Accuracy::read(config),
      .weighting = config.choice<Weighting>("radio.weighting", {{"natural", Weighting::natural},
                                                                {"uniform", Weighting::uniform},
                                                                {"briggs", Weighting::briggs}}),
      .is_cube = config.choice<bool>("radio.channels", {{"all", false}, {"each", true}}),
      .stokes = config.text("radio.stokes", "I")};
  if (keys.weighting == Weighting::briggs) {
    keys.robust = config.number("radio.robust", 0);
    if (std::fabs(keys.robust) > max_robust)
      config.fail("radio.robust", fmt::format("must be from -{0} to {0}", max_robust));
  } else if (config.has("radio.robust")) {
    config.fail("radio.robust", R"(needs radio.weighting = "briggs")");
  }
  return keys;
}

DatasetName read_image_name(Config& config, const std::string& key) {
  if (config.is_text(key) && has_ending(config.text(key), {".fits", ".fit", ".fts"}))
    return {config.path(key), ""};
  return config.dataset(key);
}

io::ArrayPointer open_image(const io::DatasetPath& path, std::string_view key) {
  const io::ArrayPointer array = io::open_array(path);
  const int rank = array->rank();
  if (rank < 2 || array->size() != array->shape()[rank - 2] * array->shape()[rank - 1] ||
      array->is_complex()) {
    throw InputError(fmt::format("{} is {} with the shape {}, but {} must be a real image [ny, nx]",
                                 array->name(), array->is_complex() ? "complex" : "real",
                                 format_shape(array->shape()), key));
  }
  return rank == 2 ? array : io::rearranged(array, {{rank - 2}, {rank - 1}});
}

CleanOptions read_clean_options(Config& config) {
  CleanOptions options;
  options.iterations = config.integer("clean.iterations", 0, 1'000'000'000, options.iterations);
  options.gain = config.number("clean.gain", options.gain);
  if (options.gain <= 0 || options.gain > 1)
    config.fail("clean.gain", "must be above 0 and at most 1");
  if (config.has("clean.threshold")) {
    options.threshold = config.number("clean.threshold");
    if (options.threshold < 0) config.fail("clean.threshold", "must not be negative");
  }
  return options;
}

}  // namespace nufft::radio
