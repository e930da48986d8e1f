// Reads the config of `inverse`, and opens what it names.

#include <fmt/format.h>

#include "config/solver_keys.hpp"
#include "fields/mri/inverse_task.hpp"
#include "fields/mri/ismrmrd/details.hpp"

namespace nufft::mri {
namespace {

struct InverseKeys {
  fourier::PointKeys points;
  bool estimates_maps = false;
  bool saves_maps = true;
  PreparationKeys preparation{};
  std::optional<FieldMapKeys> field_map{};
  Accuracy accuracy{};
  Options options{};
  std::optional<bool> estimates_density{};  ///< Nothing where that is left to the task.
  SolverOptions solver{};
  PenaltyOptions penalty{};
  Shape crop{};
};

Shape read_crop(Config& config, const Shape& modes) {
  const std::string key = "mri.crop";
  if (!config.has(key)) return {};
  Shape crop = config.integers(key, 1, std::numeric_limits<std::int64_t>::max());
  if (crop.size() != modes.size() || !std::ranges::equal(crop, modes, std::less_equal())) {
    config.fail(key, fmt::format("is {}, which does not lie within transform.modes, {}",
                                 format_shape(crop), format_shape(modes)));
  }
  return crop == modes ? Shape{} : crop;
}

// A key that is read with a fallback enters the stored config, so those that a released config may
// lack are read only where they are given.
InverseKeys read_keys(Config& config) {
  InverseKeys keys{fourier::PointKeys::read(config)};
  keys.points.weights = config.optional_dataset("input.weights");
  const std::string maps = "input.coil_maps";
  keys.estimates_maps = config.is_text(maps) && config.text(maps) == "estimate";
  if (config.has(maps) && !keys.estimates_maps) keys.points.coil_maps = config.datasets(maps);
  if (keys.estimates_maps) keys.saves_maps = config.flag("mri.save_maps", true);
  keys.preparation = PreparationKeys::read(config);
  keys.field_map = FieldMapKeys::read(config);
  keys.accuracy = Accuracy::read(config);
  keys.options = read_transform_options(config, keys.accuracy, true);
  keys.crop = read_crop(config, keys.options.modes);
  keys.penalty = read_penalty(config);
  const bool is_proximal = keys.penalty.penalty != Penalty::tikhonov;
  if (!is_proximal || config.has("transform.density"))
    keys.estimates_density = fourier::read_density(config);
  keys.solver = read_solver(config, keys.penalty);
  if (keys.field_map && keys.solver.toeplitz == Toeplitz::always)
    config.fail("solver.toeplitz", "cannot be true with input.field_map");
  return keys;
}

/// The proximal solver needs density weights to converge in tens of iterations.
bool needs_density(const InverseKeys& keys, const io::Inputs& inputs) {
  const ScanDetails* details = ScanDetails::of(inputs.details);
  const bool has_own = details != nullptr
                           ? details->has_density_weights || details->has_line_numbers
                           : inputs.weights != nullptr;
  return keys.estimates_density.value_or(!keys.points.weights && !has_own);
}

/// With the records that serve only to calibrate, where the scan has such and its own points.
io::Inputs calibration_inputs(const InverseKeys& keys, std::span<const InputFile> files,
                              const io::Inputs& inputs) {
  const ScanDetails* details = ScanDetails::of(inputs.details);
  if (details == nullptr || !details->has_calibration_records || !keys.points.points.empty())
    return inputs;
  fourier::PointKeys wider = keys.points;
  wider.with_calibration = true;
  wider.weights.reset();
  const io::Inputs more = wider.open(files, keys.options);
  return more.batch_shape == inputs.batch_shape ? more : inputs;
}

void require_frames(const Shape& batch, const io::Inputs& inputs) {
  const ScanDetails* details = ScanDetails::of(inputs.details);
  const bool starts_with_places =
      details != nullptr && !details->is_spatial_axis.empty() && details->is_spatial_axis.front();
  if (!batch.empty() && batch.front() > 1 && !starts_with_places) return;
  throw InputError(
      fmt::format("solver.frame_strength needs frames on the first batch axis, but {} has {}",
                  inputs.values->name(), starts_with_places ? "slices there" : "none"));
}

std::unique_ptr<run::Task> open_task(const InverseKeys& keys, std::span<const InputFile> files) {
  const io::Inputs stored = keys.points.open(files, keys.options);
  const bool has_maps = keys.estimates_maps || stored.coil_maps;
  const bool has_frames = keys.penalty.couples_frames();
  Shape images = stored.batch_shape;
  if (!images.empty()) images.pop_back();
  const Sharing places = Sharing::by_place(images, stored, has_frames);
  const Preparation preparation(keys.preparation, files.front(), stored, keys.options, places);
  const io::Inputs inputs = preparation.applied_to(stored);
  const Shape& batch = has_maps ? images : inputs.batch_shape;
  if (has_frames) require_frames(batch, inputs);

  InverseModel model{.solver = keys.solver,
                     .penalty = keys.penalty,
                     .crop = keys.crop,
                     .preparation = preparation};
  if (inputs.coil_maps) {
    model.map_sharing = Sharing::matching(inputs.map_sets, batch, inputs, has_frames,
                                          "input.coil_maps, " + inputs.coil_maps->name() + ",");
  } else if (keys.estimates_maps) {
    model.map_sharing = places;
    model.calibration = std::make_shared<Calibration>(
        preparation.applied_to(calibration_inputs(keys, files, stored)), keys.options,
        model.map_sharing, preparation.mixing(), keys.saves_maps);
  }
  if (keys.field_map)
    model.field_maps.emplace(*keys.field_map, files, inputs, keys.options, batch, has_frames);
  return std::make_unique<InverseTask>(
      inputs, keys.options, std::move(model),
      needs_double(keys.accuracy, keys.options, *inputs.values, keys.field_map.has_value()),
      needs_density(keys, inputs));
}

run::TaskOpener read_inverse(Config& config) {
  return [keys = read_keys(config)](std::span<const InputFile> files) {
    return open_task(keys, files);
  };
}

}  // namespace

run::TaskKind inverse_task() {
  return {
      "inverse", read_inverse,
      fourier::point_task_keys(run::join_keys(
          {{"input.weights", "input.coil_maps", "transform.density", "mri.crop", "mri.save_maps"},
           solver_keys,
           penalty_keys,
           preparation_keys,
           field_map_keys}))};
}

}  // namespace nufft::mri
