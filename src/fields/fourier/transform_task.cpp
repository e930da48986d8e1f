#include "fields/fourier/transform_task.hpp"

#include <fmt/format.h>

#include <limits>

#include "operator/precision.hpp"
#include "operator/transform.hpp"

namespace nufft::fourier {

TransformTask::TransformTask(io::Inputs inputs, Options options, Direction direction,
                             bool is_double, bool estimates_density)
    : PointTask(std::move(inputs), std::move(options), is_double, estimates_density) {
  const bool is_type2 = direction == Direction::forward;
  info_.direction = direction;
  info_.splits_terms = !is_type2;
  info_.splits_outputs = is_type2;
  info_.reads_any_terms = info_.shares_operator = true;
  const std::string points =
      fmt::format("{} points{}", inputs_.point_count(), inputs_.sets() > 1 ? " of their own" : "");
  const std::string modes = fmt::format("{} modes", format_shape(options_.modes));
  info_.description = fmt::format("{} to {}", is_type2 ? modes : points, is_type2 ? points : modes);
  if (!is_type2) return;
  info_.output_shape = inputs_.point_shape;
  info_.chunk.outputs = inputs_.points->chunk()[1];
  info_.axes = {};
  info_.preview = {};
}

Options TransformTask::transform_options(const run::Setting& setting) const {
  Options result = options(setting);
  result.expected_points = workload(setting).points;
  return result;
}

Design TransformTask::design(const run::Setting& setting) const {
  const Options chosen = transform_options(setting);
  const auto choose = [&](double bytes) {
    return choose_design(chosen, workload(setting), setting.hardware, bytes);
  };
  const Design design = choose(static_cast<double>(chosen.compute.memory_limit));
  // A large job is better refused, with the memory that its grid needs, than summed for hours.
  constexpr double most_terms_for_lack_of_memory = 1e9;
  const run::Extent all = info_.extent();
  const double terms = static_cast<double>(all.items) * static_cast<double>(all.terms) *
                       static_cast<double>(all.outputs);
  if (design.gridding || terms <= most_terms_for_lack_of_memory) return design;
  return choose(std::numeric_limits<double>::max());
}

run::Method TransformTask::plan_operator(const run::Setting& setting) const {
  return method_for(describe(design(setting), transform_options(setting), setting.hardware),
                    options_.modes);
}

std::unique_ptr<Operator> TransformTask::make_operator(Device& device,
                                                       const run::Setting& setting) const {
  return make_in_precision<TransformOperator>(info_.is_double, device, transform_options(setting),
                                              design(setting),
                                              info_.direction == Direction::forward ? 2 : 1);
}

void TransformTask::set_geometry(Operator& target, const run::Geometry& geometry,
                                 const run::Geometry* /*previous*/) const {
  static_cast<const PointGeometry&>(geometry).give_to<TransformOperator>(target);
}

}  // namespace nufft::fourier
