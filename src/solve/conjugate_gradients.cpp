#include "solve/conjugate_gradients.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace nufft {
namespace {

/// Asking a GPU whether any system still runs empties its queue, so small problems ask seldom.
/// Systems that have stopped stand still meanwhile, and the result is the same.
constexpr std::int64_t small_problem = 1 << 16;
constexpr int iterations_between_questions = 8;

}  // namespace

void validate(const SolverOptions& solver) {
  if (solver.iterations < 1 || solver.iterations > max_iterations) {
    throw InputError(
        fmt::format("iterations is {}; give 1 to {}", solver.iterations, max_iterations));
  }
  if (!(solver.residual >= 0 && solver.residual < 1)) {
    throw InputError(fmt::format(
        "residual is {}; it is relative, so give 0 or more, and less than 1", solver.residual));
  }
  if (!(solver.regularization >= 0 && std::isfinite(solver.regularization))) {
    throw InputError(fmt::format("regularization is {}; give a finite number, 0 or more",
                                 solver.regularization));
  }
}

template <typename Real>
ConjugateGradients<Real>::ConjugateGradients(Device& device, const SolverOptions& options)
    : device_(&device),
      options_(options),
      work_(device),
      iterate_(device),
      residual_(device),
      direction_(device),
      product_(device),
      scalars_(device),
      history_(device) {
  validate(options);
}

template <typename Real>
void ConjugateGradients<Real>::prepare(std::int64_t systems, std::int64_t length) {
  const std::int64_t size = checked_product({systems, length}, "the images");
  for (auto* vectors : {&iterate_, &residual_, &direction_, &product_}) vectors->resize(size);
  scalars_.resize(systems);
  history_.resize(checked_product({systems, options_.iterations + 1}, "the residuals"));
  work_.reserve(systems, length);
}

template <typename Real>
SolverReport ConjugateGradients<Real>::solve(const LinearSystems<Real>& problem,
                                             std::complex<Real>* solutions) {
  const std::int64_t systems = problem.systems;
  const std::int64_t length = problem.length;
  if (systems == 0) return {};
  prepare(systems, length);
  SolverState<Real> state{
      .length = length,
      .regularization = static_cast<Real>(options_.regularization),
      .target = options_.residual,
      .noise = std::min(1e-2, 10 * (problem.error + 10 * std::numeric_limits<Real>::epsilon())),
      .scalars = scalars_.data(),
      .residuals = history_.data(),
      .iterate = iterate_.data(),
      .residual = residual_.data(),
      .direction = direction_.data(),
      .product = product_.data(),
      .solution = solutions};
  problem.right_side(residual_.data());
  work_.reduce(systems, length, MeasureRightSide<Real>{{}, state});
  work_.reduce(systems, length, StartSolver<Real>{{}, state});

  const int patience =
      device_->is_gpu() && systems * length < small_problem ? iterations_between_questions : 1;
  for (int iteration = 0; iteration < options_.iterations; ++iteration) {
    if ((iteration + 1) % patience == 0 && !any_running()) break;
    state.residuals += systems;
    problem.multiply(direction_.data(), product_.data());
    work_.reduce(systems, length, ChooseStep<Real>{{}, state});
    work_.reduce(systems, length, TakeStep<Real>{{}, state});
    work_.apply(systems, length, TurnDirection<Real>{state});
  }
  return report();
}

template <typename Real>
bool ConjugateGradients<Real>::any_running() const {
  return std::ranges::any_of(scalars_.download(), &SolverScalars::running);
}

template <typename Real>
SolverReport ConjugateGradients<Real>::report() const {
  SolverReport report;
  for (const SolverScalars& scalars : scalars_.download()) {
    if (!std::isfinite(scalars.kept_residual)) {
      throw InputError(fmt::format(
          "the solver met a number that is not finite; check the values and coil maps, and that "
          "their products with the weights, scale and regularization fit in {} precision",
          sizeof(Real) == 8 ? "double" : "single"));
    }
    report.iterations = std::max(report.iterations, scalars.iterations);
    report.residual = std::max(report.residual, scalars.kept_residual);
  }
  report.converged = report.residual <= options_.residual;

  const std::int64_t systems = scalars_.size();
  const std::int64_t entries = report.iterations + 1;
  std::vector<double> history(systems * entries);
  device_->copy(history.data(), history_.data(), std::ssize(history) * sizeof(double));
  device_->wait();
  for (std::int64_t system = 0; system < systems; ++system) {
    for (std::int64_t entry = 0; entry < entries; ++entry)
      report.residuals.push_back(history[entry * systems + system]);
  }
  return report;
}

template class ConjugateGradients<float>;
template class ConjugateGradients<double>;

}  // namespace nufft
