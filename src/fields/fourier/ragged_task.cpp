#include "fields/fourier/ragged_task.hpp"

#include <fmt/format.h>

#include <cmath>

#include "operator/precision.hpp"

namespace nufft::fourier {

Indices read_offsets(const io::Array& offsets, std::int64_t points) {
  const std::string name = fmt::format("input.offsets ({})", offsets.name());
  const std::int64_t count = checked_product(offsets.shape(), name);
  if (offsets.is_complex() || std::ranges::count(offsets.shape(), count) == 0) {
    throw InputError(
        fmt::format("{} must be a list of whole numbers, one more than there are sets", name));
  }
  std::vector<double> numbers(count);
  offsets.read(Shape(offsets.shape().size(), 0), offsets.shape(), std::span(numbers));
  Indices indices;
  for (const double number : numbers) {
    if (number != std::floor(number) || std::fabs(number) > 0x1p53)
      throw InputError(fmt::format("{} holds {} at index {}, which is no whole number", name,
                                   number, indices.size()));
    indices.push_back(static_cast<std::int64_t>(number));
  }
  validate_offsets(indices, points, name);
  return indices;
}

RaggedTask::RaggedTask(io::Inputs inputs, const io::Array& offsets, Options options,
                       Direction direction, bool is_double)
    : PointTask(std::move(inputs), std::move(options), is_double, false),
      offsets_(read_offsets(offsets, inputs_.point_count())) {
  if (inputs_.sets() != 1)
    throw InputError(
        "input.offsets cuts one list of points into sets, but these points come in sets already");
  const std::int64_t sets = std::ssize(offsets_) - 1;
  Shape shape = inputs_.batch_shape;
  if (direction == Direction::forward) {
    if (shape.empty() ? sets != 1 : shape.front() != sets) {
      throw InputError(
          fmt::format("input.offsets gives {} sets, so input.values must be [{}, batch..., "
                      "modes...], but {} has {} before its modes",
                      sets, sets, inputs_.values->name(), format_shape(shape)));
    }
    if (!shape.empty()) shape.erase(shape.begin());
    batch_ = checked_product(shape, "the batch");
    shape.push_back(inputs_.point_count());
    info_.axes = {};
  } else {
    batch_ = inputs_.items();
    shape.insert(shape.begin(), sets);
    shape.insert(shape.end(), options_.modes.begin(), options_.modes.end());
  }
  rows_per_item_ = std::max<std::int64_t>(inputs_.items(), 1);
  info_.direction = direction;
  info_.batch_shape = {};
  info_.output_shape = shape;
  info_.terms *= inputs_.items();
  info_.chunk = {};
  info_.preview = {};
  info_.description = fmt::format("{} points in {} sets, and {} modes", inputs_.point_count(), sets,
                                  format_shape(options_.modes));
  info_.advice_on_memory = "put fewer sets in a file";
  info_.files.insert(info_.files.end(), offsets.info().files.begin(), offsets.info().files.end());
}

std::shared_ptr<run::Geometry> RaggedTask::read_geometry(const run::Piece& /*piece*/,
                                                         const run::Geometry* /*previous*/) const {
  return std::make_shared<PointGeometry>(*inputs_.points, inputs_.weights.get(), run::Range{0, 1},
                                         run::Range{0, inputs_.point_count()}, info_.is_double);
}

Options RaggedTask::ragged_options(const run::Setting& setting) const {
  Options chosen = options(setting);
  chosen.batch = std::max<std::int64_t>(batch_, 1);
  return chosen;
}

RaggedDesign RaggedTask::design(const run::Setting& setting) const {
  const Options chosen = ragged_options(setting);
  return choose_ragged_design(chosen, offsets_, info_.is_double, setting.hardware,
                              static_cast<double>(chosen.compute.memory_limit));
}

run::Method RaggedTask::plan_operator(const run::Setting& setting) const {
  const RaggedDesign ragged = design(setting);
  run::Method method = method_for(
      describe(ragged.longest(), ragged_options(setting), setting.hardware), options_.modes);
  method.device_bytes = ragged.memory_bytes;
  return method;
}

std::unique_ptr<Operator> RaggedTask::make_operator(Device& device,
                                                    const run::Setting& setting) const {
  return make_in_precision<RaggedTransform>(info_.is_double, device, ragged_options(setting),
                                            design(setting));
}

void RaggedTask::set_geometry(Operator& target, const run::Geometry& geometry,
                              const run::Geometry* /*previous*/) const {
  static_cast<const PointGeometry&>(geometry).give_to<RaggedTransform>(target);
}

}  // namespace nufft::fourier
