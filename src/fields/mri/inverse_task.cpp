#include "fields/mri/inverse_task.hpp"

#include <fmt/format.h>

#include "config/solver_keys.hpp"
#include "core/noise.hpp"
#include "fields/fourier/point_keys.hpp"
#include "fields/fourier/self_test.hpp"
#include "fields/mri/library/encoding.hpp"
#include "io/finite.hpp"
#include "io/views.hpp"
#include "operator/precision.hpp"

namespace nufft::mri {

namespace {

run::TaskOpener read_inverse(Config& config) {
  auto keys = fourier::PointKeys::read(config);
  keys.weights = config.optional_dataset("input.weights");
  if (config.has("input.coil_maps")) keys.coil_maps = config.datasets("input.coil_maps");
  const Accuracy accuracy = Accuracy::read(config);
  const Options options = read_transform_options(config, accuracy, true);
  const bool estimates_density = fourier::read_density(config);
  const SolverOptions solver = read_solver(config);
  return [=](std::span<const InputFile> files) {
    const io::Inputs inputs = keys.open(files, options);
    return std::make_unique<InverseTask>(inputs, options, solver,
                                         fourier::needs_double(accuracy, options, *inputs.values),
                                         estimates_density);
  };
}

}  // namespace

run::TaskKind inverse_task() {
  return {"inverse", read_inverse,
          fourier::point_task_keys(run::join_keys(
              {{"input.weights", "input.coil_maps", "transform.density"}, solver_keys}))};
}

InverseTask::InverseTask(io::Inputs inputs, Options options, const SolverOptions& solver,
                         bool is_double, bool estimates_density)
    : PointTask(std::move(inputs), std::move(options), is_double, estimates_density) {
  const std::int64_t coils = rows_per_item_ = inputs_.coil_maps ? inputs_.coil_maps->shape()[0] : 1;
  if (inputs_.coil_maps && !info_.batch_shape.empty() && info_.batch_shape.back() == coils)
    info_.batch_shape.pop_back();
  if (info_.geometry_per_item) {
    if (info_.multiple.items % coils != 0) {
      throw InputError(fmt::format(
          "{}: with points_per_item and {} coil maps, values must be [items, {}, points]",
          inputs_.values->name(), coils, coils));
    }
    info_.multiple.items /= coils;
  }
  info_.terms *= coils;
  info_.chunk = {divide_up(info_.chunk.items, coils), 1, 1};
  info_.invert(solver);
  info_.description = fmt::format("{}{} points{} to {} modes, by conjugate gradients",
                                  inputs_.coil_maps ? fmt::format("{} coils at ", coils) : "",
                                  inputs_.point_count(), inputs_.sets() > 1 ? " of their own" : "",
                                  format_shape(options_.modes));
}

InverseDesign InverseTask::design(const run::Setting& setting) const {
  const Options chosen = options(setting);
  return choose_inverse_design(chosen, *info_.solver, workload(setting),
                               inputs_.coil_maps ? rows_per_item_ : 0, setting.hardware,
                               static_cast<double>(chosen.compute.memory_limit));
}

run::Method InverseTask::plan_operator(const run::Setting& setting) const {
  const InverseDesign chosen = design(setting);
  run::Method method = fourier::method_for(
      describe(chosen.transform, options(setting), setting.hardware), options_.modes);
  method.device_bytes = chosen.memory_bytes;
  method.notes.push_back(
      fmt::format("at most {} iterations, {}", info_.solver->iterations,
                  chosen.toeplitz ? "by Toeplitz embedding" : "of two transforms each"));
  if (inputs_.coil_maps)
    method.geometry_bytes = static_cast<double>(inputs_.coil_maps->size() * info_.complex_bytes());
  return method;
}

std::unique_ptr<Operator> InverseTask::make_operator(Device& device,
                                                     const run::Setting& setting) const {
  auto made = make_in_precision<Encoding>(info_.is_double, device, options(setting), *info_.solver,
                                          design(setting));
  if (!inputs_.coil_maps) return made;
  visit_as<Encoding>(*made, [&]<typename Real>(Encoding<Real>& encoding) {
    std::vector<std::complex<Real>> maps(inputs_.coil_maps->size());
    read_finite(*inputs_.coil_maps, {{0, 0}, inputs_.coil_maps->shape()},
                io::Element::of<std::complex<Real>>(), maps.data(), {"coil", "index"});
    encoding.set_coil_maps(maps);
  });
  return made;
}

void InverseTask::set_geometry(Operator& target, const run::Geometry& geometry,
                               const run::Geometry* /*previous*/) const {
  const auto& points = static_cast<const fourier::PointGeometry&>(geometry);
  visit_as<Encoding>(target, [&]<typename Real>(Encoding<Real>& encoding) {
    points.naming_errors([&] {
      encoding.set_points(points.points());
      encoding.set_weights(points.weights<Real>());
    });
  });
}

void self_test(const check::CheckCase& check_case) {
  for (const fourier::SeededProblem& problem : fourier::SeededProblem::all()) {
    io::Inputs inputs = problem.inputs();
    const Shape shape{inputs.items(), checked_product(problem.modes, "the modes")};
    const auto maps = white_noise<float>(shape[0] * shape[1], 10);
    inputs.coil_maps = io::array_over(std::span(maps), shape);
    for (const Toeplitz toeplitz : {Toeplitz::always, Toeplitz::never}) {
      for (const bool is_double : {false, true}) {
        check_case(
            "inverse",
            problem.title(toeplitz == Toeplitz::always ? "inverse" : "inverse, no Toeplitz"),
            InverseTask(inputs, {.modes = problem.modes, .tolerance = is_double ? 1e-10 : 1e-5},
                        {.iterations = 5, .residual = 0, .toeplitz = toeplitz}, is_double));
      }
    }
  }
}

}  // namespace nufft::mri
