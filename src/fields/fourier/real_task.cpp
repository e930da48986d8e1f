#include "fields/fourier/real_task.hpp"

#include <fmt/format.h>

#include "operator/precision.hpp"

namespace nufft::fourier {

std::optional<RealEnd> read_real_end(Config& config) {
  if (!config.has("transform.real")) return std::nullopt;
  return config.choice<std::optional<RealEnd>>(
      "transform.real",
      {{"none", std::nullopt}, {"values", RealEnd::values}, {"modes", RealEnd::modes}});
}

RealTask::RealTask(io::Inputs inputs, Options options, RealEnd end, Direction direction,
                   bool is_double, bool estimates_density)
    : TransformTask(std::move(inputs), std::move(options), direction, is_double, estimates_density),
      end_(end) {
  const bool is_type1 = direction == Direction::adjoint;
  const bool has_real_values = end == RealEnd::values;
  info_.is_real = has_real_values != is_type1;
  if (!info_.is_real && inputs_.values->is_complex()) {
    throw InputError(fmt::format(
        R"(transform.real = "{}" needs real numbers in input.values, but {} is complex)",
        has_real_values ? "values" : "modes", inputs_.values->name()));
  }
  info_.description += has_real_values ? ", real values and half a spectrum" : ", real modes";
  if (!has_real_values || !is_type1) return;
  info_.output_shape = coefficient_shape(options_.modes, end);
  info_.axes.back().start = 0;
  info_.axes.back().wraps = false;
  // A picture's axes all have one order, so that of half a spectrum is drawn as it is stored.
  info_.preview = {};
}

RealDesign RealTask::real_design(const run::Setting& setting) const {
  const Options chosen = transform_options(setting);
  return choose_real_design(chosen, end_, workload(setting), setting.hardware,
                            static_cast<double>(chosen.compute.memory_limit));
}

run::Method RealTask::plan_operator(const run::Setting& setting) const {
  const RealDesign real = real_design(setting);
  run::Method method =
      method_for(describe(real.design, real.options, setting.hardware), real.options.modes);
  method.device_bytes = real.memory_bytes;
  return method;
}

std::unique_ptr<Operator> RealTask::make_operator(Device& device,
                                                  const run::Setting& setting) const {
  return make_in_precision<RealTransform>(info_.is_double, device, transform_options(setting),
                                          real_design(setting));
}

void RealTask::set_geometry(Operator& target, const run::Geometry& geometry,
                            const run::Geometry* /*previous*/) const {
  static_cast<const PointGeometry&>(geometry).give_to<RealTransform>(target);
}

}  // namespace nufft::fourier
