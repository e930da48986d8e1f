#include "fields/mri/off_resonance_task.hpp"

#include <fmt/format.h>

#include "fields/mri/library/encoding.hpp"
#include "operator/precision.hpp"

namespace nufft::mri {
namespace {

template <Direction Way>
run::TaskOpener read_transform(Config& config) {
  constexpr bool is_type2 = Way == Direction::forward;
  auto keys = fourier::PointKeys::read(config);
  if (!is_type2) keys.weights = config.optional_dataset("input.weights");
  const FieldMapKeys field_keys = FieldMapKeys::read(config).value();
  const Accuracy accuracy = Accuracy::read(config);
  const Options options = read_transform_options(config, accuracy, is_type2);
  const bool estimates_density = !is_type2 && fourier::read_density(config);
  return [=](std::span<const InputFile> files) {
    const io::Inputs inputs = keys.open(files, options, is_type2);
    return std::make_unique<OffResonanceTask>(
        inputs, options, FieldMaps(field_keys, files, inputs, options, inputs.batch_shape, false),
        Way, needs_double(accuracy, options, *inputs.values, true), estimates_density);
  };
}

}  // namespace

run::TaskKind off_resonance_task(Direction direction) {
  const bool is_type2 = direction == Direction::forward;
  return {
      .name = is_type2 ? "type2" : "type1",
      .read = is_type2 ? read_transform<Direction::forward> : read_transform<Direction::adjoint>,
      .keys = field_map_keys,
      .selected_by = "input.field_map"};
}

bool needs_double(const Accuracy& accuracy, Options options, const io::Array& values,
                  bool has_field_map) {
  if (has_field_map) options.tolerance *= transform_share;
  return fourier::needs_double(accuracy, options, values);
}

void ScanGeometry::give_to(Operator& target, const run::Geometry* previous) const {
  const bool has_points = previous != nullptr && PointGeometry::same_numbers(*previous);
  visit_as<Encoding>(target, [&]<typename Real>(Encoding<Real>& encoding) {
    // The times must go with the points at every step, and the number of sets may change.
    if (!has_points) encoding.drop_points();
    if (off_resonance) encoding.set_off_resonance(off_resonance);
    if (has_points) return;
    naming_errors([&] {
      encoding.set_points(points());
      encoding.set_weights(weights<Real>());
    });
  });
}

OffResonanceTask::OffResonanceTask(io::Inputs inputs, Options options, FieldMaps field_maps,
                                   Direction direction, bool is_double, bool estimates_density)
    : PointTask(std::move(inputs), std::move(options), is_double, estimates_density),
      field_maps_(std::move(field_maps)) {
  const bool is_type2 = direction == Direction::forward;
  info_.direction = direction;
  field_maps_.describe(info_);
  const std::string points = fmt::format("{} points", inputs_.point_count());
  const std::string modes = fmt::format("{} modes", format_shape(options_.modes));
  info_.description = fmt::format("{} to {}, with a field map", is_type2 ? modes : points,
                                  is_type2 ? points : modes);
  if (!is_type2) return;
  info_.output_shape = inputs_.point_shape;
  info_.axes = {};
  info_.preview = {};
}

EncodingSize OffResonanceTask::size(const run::Setting& setting) const {
  EncodingSize result{.solver = EncodingSize::Solver::none};
  field_maps_.measure(setting.piece.items, workload(setting).sets, result);
  return result;
}

InverseDesign OffResonanceTask::design(const run::Setting& setting) const {
  const Options chosen = options(setting);
  return choose_inverse_design(chosen, {}, workload(setting), size(setting), setting.hardware,
                               static_cast<double>(chosen.compute.memory_limit));
}

run::Method OffResonanceTask::plan_operator(const run::Setting& setting) const {
  const InverseDesign chosen = design(setting);
  run::Method method = fourier::method_for(
      describe(chosen.transform, options(setting), setting.hardware), options_.modes);
  method.device_bytes = chosen.memory_bytes;
  const EncodingSize parts = size(setting);
  method.geometry_bytes =
      8.0 *
      static_cast<double>(parts.field_maps * chosen.transform.grid.mode_count() + parts.times);
  return method;
}

std::shared_ptr<run::Geometry> OffResonanceTask::read_geometry(
    const run::Piece& piece, const run::Geometry* previous) const {
  auto geometry = std::make_shared<ScanGeometry>(
      std::move(static_cast<fourier::PointGeometry&>(*PointTask::read_geometry(piece, previous))));
  geometry->off_resonance = field_maps_.read(piece.items, sets_of(piece.items));
  return geometry;
}

std::unique_ptr<Operator> OffResonanceTask::make_operator(Device& device,
                                                          const run::Setting& setting) const {
  return make_in_precision<Encoding>(info_.is_double, device, options(setting), SolverOptions{},
                                     design(setting));
}

void OffResonanceTask::set_geometry(Operator& target, const run::Geometry& geometry,
                                    const run::Geometry* previous) const {
  static_cast<const ScanGeometry&>(geometry).give_to(target, previous);
}

}  // namespace nufft::mri
