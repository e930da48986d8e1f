#include "run/scheduling/operator_runner.hpp"

#include <fmt/format.h>

#include <limits>
#include <utility>

namespace nufft::run {

namespace {

std::string describe_shortfall(const SolverOptions& options, std::span<const double> residuals) {
  const bool ran_out = std::ssize(residuals) > options.iterations &&
                       residuals.back() != residuals[residuals.size() - 2];
  return fmt::format(
      "{{}} image(s) stopped short of solver.residual = {:g} (see /residuals): {}", options.residual,
      ran_out ? fmt::format(
                    "not converged after {} iterations. That is usual for noisy or undersampled "
                    "data, where more iterations only fit the noise: set solver.regularization, or "
                    "solver.residual = 0 to accept this many. On clean data, density weights "
                    "converge sooner",
                    options.iterations)
              : "not converged, as the residual fell no further; tighten transform.tolerance, use "
                "double precision, or add regularization");
}

}  // namespace

OperatorRunner::OperatorRunner(const Task& task, Device& device, const Setting& setting)
    : direction_(task.info().direction),
      solver_options_(task.info().solver),
      operator_(task.make_operator(device, setting)) {
  if (solver_options_) solver_.emplace(device, *solver_options_);
}

void OperatorRunner::set_geometry(const Task& task, const Piece& piece, std::shared_ptr<Geometry> geometry,
                                  Outcome& outcome) {
  task.complete_geometry(operator_->device(), piece, *geometry, outcome);
  if (geometry_ && geometry->same_numbers(*geometry_)) return;
  const std::shared_ptr<const Geometry> previous = std::exchange(geometry_, nullptr);
  task.set_geometry(*operator_, *geometry, previous.get());
  geometry_ = std::move(geometry);
}

void OperatorRunner::prepare(const Piece& piece) {
  if (solver_) return solver_->prepare(*operator_, piece.items.count);
  operator_->prepare(direction_, piece.items.count);
}

void OperatorRunner::compute(const Piece& piece, ConstVectors values, Vectors result,
                             Outcome& outcome) {
  if (!solver_) return operator_->apply(direction_, values, result, piece.items.count);
  record(piece, solver_->solve(*operator_, values, result, piece.items.count), outcome);
}

void OperatorRunner::record(const Piece& piece, const SolverReport& report,
                            Outcome& outcome) const {
  const SolverOptions& options = *solver_options_;
  const std::int64_t row = options.iterations + 1;
  const std::int64_t entries = report.iterations + 1;
  Outcome::Block& block =
      outcome.extras.emplace_back(Outcome::Block{"/residuals", piece.items.first * row, {}});
  for (std::int64_t item = 0; item < piece.items.count; ++item) {
    const auto residuals = std::span(report.residuals).subspan(item * entries, entries);
    block.numbers.insert(block.numbers.end(), residuals.begin(), residuals.end());
    block.numbers.resize((item + 1) * row, std::numeric_limits<double>::quiet_NaN());
    // With a residual of 0, running every iteration is what was asked for.
    if (residuals.back() > options.residual && options.residual > 0)
      ++outcome.warnings[describe_shortfall(options, residuals)];
  }
}

}  // namespace nufft::run
