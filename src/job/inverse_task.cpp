#include "job/inverse_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "job/density.hpp"
#include "job/finite.hpp"

namespace nufft::job {
namespace {

template <typename Real>
class SolvingWorker : public EncodingWorker<Real> {
 public:
  SolvingWorker(Device& device, const Options& options, const SolverOptions& solver,
                const InverseDesign& design, const std::vector<std::complex<Real>>& maps)
      : EncodingWorker<Real>(device, options, solver, design, maps), solver_(solver) {}

  Outcome compute(const Piece& piece, const void* values, void* result) override {
    const SolverReport report =
        this->iteration_.solve(this->encoding_, static_cast<const std::complex<Real>*>(values),
                               static_cast<std::complex<Real>*>(result), piece.items.count);
    Outcome outcome;
    const std::int64_t entries = report.iterations + 1;
    for (std::int64_t item = 0; item < piece.items.count; ++item) {
      const auto first = report.residuals.begin() + item * entries;
      outcome.extras.push_back({"/residuals",
                                (piece.items.first + item) * (solver_.iterations + 1),
                                {first, first + entries}});
      // With a residual of 0, running every iteration is what was asked for.
      if (first[entries - 1] > solver_.residual && solver_.residual > 0)
        ++outcome.warnings[shortfall(first, entries)];
    }
    return outcome;
  }

 private:
  [[nodiscard]] std::string shortfall(std::vector<double>::const_iterator history,
                                      std::int64_t entries) const {
    const bool ran_out =
        entries > solver_.iterations && history[entries - 1] != history[entries - 2];
    return fmt::format("{{}} image(s) stopped short of solver.residual = {:g} (see /residuals): {}",
                       solver_.residual,
                       ran_out
                           ? fmt::format("not converged after {} iterations; raise "
                                         "solver.iterations, or add weights or regularization",
                                         solver_.iterations)
                           : "not converged, as the residual fell no further; tighten "
                             "transform.tolerance, use double precision, or add regularization");
  }

  SolverOptions solver_;
};

SolverOptions read_solver(Config& config) {
  const SolverOptions usual;
  SolverOptions solver{
      .iterations = static_cast<int>(
          config.integer("solver.iterations", 1, max_iterations, usual.iterations)),
      .residual = config.number("solver.residual", usual.residual),
      .regularization = config.number("solver.regularization", usual.regularization)};
  if (solver.residual < 0 || solver.residual >= 1)
    config.fail("solver.residual", "is relative, and must be 0 or more and less than 1");
  if (solver.regularization < 0) config.fail("solver.regularization", "must be 0 or more");
  const std::string key = "solver.toeplitz";
  if (config.has(key) && !config.is_text(key)) {
    solver.toeplitz = config.flag(key) ? Toeplitz::always : Toeplitz::never;
  } else if (config.text(key, "auto") != "auto") {
    config.fail(key, R"(must be "auto", or true or false without quotes)");
  }
  return solver;
}

}  // namespace

TaskOpener read_inverse(Config& config) {
  PointKeys keys = PointKeys::read(config);
  keys.weights = config.optional_dataset("input.weights");
  if (config.has("input.coil_maps")) keys.coil_maps = config.datasets("input.coil_maps");
  const Accuracy accuracy = Accuracy::read(config);
  const Options options = read_transform_options(config, accuracy, true);
  const DensityKeys density = DensityKeys::read(config);
  const SolverOptions solver = read_solver(config);
  return [=](std::span<const InputFile> files) {
    const io::Inputs inputs = keys.open(files, options.modes);
    const bool is_double = needs_double(accuracy, options, *inputs.values);
    return density.apply(inputs, options, is_double, [&](io::Inputs weighted) {
      return std::make_unique<InverseTask>(std::move(weighted), options, solver, is_double);
    });
  };
}

InverseTask::InverseTask(io::Inputs inputs, Options options, const SolverOptions& solver,
                         bool is_double)
    : inputs_(std::move(inputs)),
      options_(std::move(options)),
      solver_(solver),
      layout_(point_layout(inputs_, options_, is_double)) {
  if (inputs_.coil_maps && !layout_.batch_shape.empty() && layout_.batch_shape.back() == coils())
    layout_.batch_shape.pop_back();
  if (layout_.geometry_per_item) {
    if (layout_.multiple.items % coils() != 0) {
      throw InputError(fmt::format(
          "{}: with points_per_item and {} coil maps, values must be [items, {}, points]",
          inputs_.values->name(), coils(), coils()));
    }
    layout_.multiple.items /= coils();
  }
  layout_.terms *= coils();
  layout_.chunk = {divide_up(layout_.chunk.items, coils()), 1, 1};
  Shape history = layout_.batch_shape;
  history.push_back(solver.iterations + 1);
  layout_.extras.push_back({"/residuals", history, true});
  layout_.description = fmt::format(
      "{}{} points{} to {} modes, by conjugate gradients",
      inputs_.coil_maps ? fmt::format("{} coils at ", coils()) : "", inputs_.point_count(),
      inputs_.sets() > 1 ? " of their own" : "", format_shape(options_.modes));
}

Options InverseTask::options(const Setting& setting) const {
  Options result = options_for(options_, setting);
  result.batch = workload_of(layout_, setting.piece.items, 0).batch;
  return result;
}

InverseDesign InverseTask::design(const Setting& setting) const {
  return choose_inverse_design(
      options(setting), solver_, workload_of(layout_, setting.piece.items, inputs_.point_count()),
      inputs_.coil_maps ? coils() : 0, setting.hardware, setting.device_bytes);
}

Method InverseTask::plan(const Setting& setting) const {
  const InverseDesign chosen = design(setting);
  Method method =
      method_for(describe(chosen.transform, options(setting), setting.hardware), options_.modes);
  method.device_bytes = chosen.memory_bytes;
  method.notes.push_back(
      fmt::format("at most {} iterations, {}", solver_.iterations,
                  chosen.toeplitz ? "by Toeplitz embedding" : "of two transforms each"));
  method.geometry_bytes =
      static_cast<double>(workload_of(layout_, setting.piece.items, 0).sets *
                          inputs_.point_count()) *
      PointGeometry::bytes_per_point(*inputs_.points, inputs_.weights.get(), layout_.is_double);
  if (inputs_.coil_maps)
    method.geometry_bytes +=
        static_cast<double>(inputs_.coil_maps->size() * layout_.complex_bytes());
  return method;
}

template <typename Real>
std::vector<std::complex<Real>> InverseTask::read_coil_maps() const {
  if (!inputs_.coil_maps) return {};
  std::vector<std::complex<Real>> maps(inputs_.coil_maps->size());
  read_finite(*inputs_.coil_maps, {{0, 0}, inputs_.coil_maps->shape()},
              io::Element::of<std::complex<Real>>(), maps.data(), {"coil", "index"});
  return maps;
}
template std::vector<std::complex<float>> InverseTask::read_coil_maps<float>() const;
template std::vector<std::complex<double>> InverseTask::read_coil_maps<double>() const;

std::unique_ptr<Worker> InverseTask::make_worker(Device& device, const Setting& setting) const {
  if (layout_.is_double)
    return std::make_unique<SolvingWorker<double>>(device, options(setting), solver_,
                                                   design(setting), read_coil_maps<double>());
  return std::make_unique<SolvingWorker<float>>(device, options(setting), solver_, design(setting),
                                                read_coil_maps<float>());
}

std::shared_ptr<const Geometry> InverseTask::read_geometry(const Piece& piece,
                                                           const Geometry* /*previous*/) const {
  return std::make_shared<PointGeometry>(*inputs_.points, inputs_.weights.get(),
                                         sets_of(layout_, piece.items),
                                         Range{0, inputs_.point_count()}, layout_.is_double);
}

void InverseTask::read_values(Range items, void* values, bool is_double) const {
  read_finite(*inputs_.values,
              {{items.first * coils(), 0}, {items.count * coils(), inputs_.point_count()}},
              {.is_double = is_double, .is_complex = true}, values, {"item", "point"});
}

std::vector<std::complex<double>> InverseTask::exact(
    Device& /*device*/, const Piece& /*piece*/, std::span<const std::int64_t> /*outputs*/) const {
  throw std::logic_error("the inverse has no exact sum");
}

std::vector<Gridding> InverseTask::griddings(const Setting& setting,
                                             const Geometry& geometry) const {
  return {gridding_over(static_cast<const PointGeometry&>(geometry), design(setting).transform.grid,
                        Gridding::Input::at_points)};
}

}  // namespace nufft::job
