#include "solve/conjugate_gradients.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/interrupt.hpp"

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

ConjugateGradients::ConjugateGradients(Device& device, const SolverOptions& options)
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

void ConjugateGradients::prepare(Operator& model, std::int64_t count) {
  const std::int64_t bytes =
      checked_product({count, model.columns(), model.complex_bytes()}, "the images");
  model.prepare(Direction::normal, count);
  for (auto* vectors : {&iterate_, &residual_, &direction_, &product_}) vectors->resize(bytes);
  scalars_.resize(count);
  history_.resize(checked_product({count, options_.iterations + 1}, "the residuals"));
  work_.reserve(count, model.columns());
}

SolverReport ConjugateGradients::solve(Operator& model, ConstVectors values, Vectors images,
                                       std::int64_t count, Start start) {
  if (count == 0) return {};
  prepare(model, count);
  model.adjoint(values, {residual_.data(), model.is_double()}, count);
  return with_precision(model.is_double(), [&]<typename Real>(Real) {
    return iterate(model, images.as<Real>(), start);
  });
}

SolverReport ConjugateGradients::solve_normal(Operator& model, ConstVectors right_hand_sides,
                                              Vectors images, std::int64_t count) {
  if (count == 0) return {};
  prepare(model, count);
  return with_precision(model.is_double(), [&]<typename Real>(Real) {
    device_->copy(residual_.data(), right_hand_sides.as<Real>(), residual_.bytes());
    return iterate(model, images.as<Real>(), Start::from_zero);
  });
}

template <typename Real>
SolverReport ConjugateGradients::iterate(Operator& model, std::complex<Real>* images, Start start) {
  const auto numbers = [](const Buffer<std::byte>& buffer) {
    return reinterpret_cast<std::complex<Real>*>(buffer.data());
  };
  const std::int64_t systems = scalars_.size();
  const std::int64_t length = model.columns();
  SolverState<Real> state{.length = length,
                          .regularization = static_cast<Real>(options_.regularization),
                          .target = options_.residual,
                          .operator_error = model.normal_error(),
                          .scalars = scalars_.data(),
                          .residuals = history_.data(),
                          .iterate = numbers(iterate_),
                          .residual = numbers(residual_),
                          .direction = numbers(direction_),
                          .product = numbers(product_),
                          .solution = images};

  const bool has_guess = start == Start::from_images;
  work_.reduce(systems, length, MeasureRightHandSide<Real>{{}, state});
  work_.reduce(systems, length, StartSolver<Real>{{}, state, has_guess});
  if (has_guess) {
    model.normal(state.iterate, numbers(product_), systems);
    work_.reduce(systems, length, StartFromGuess<Real>{{}, state});
  }

  const int patience =
      device_->is_gpu() && systems * length < small_problem ? iterations_between_questions : 1;
  for (int iteration = 0; iteration < options_.iterations; ++iteration) {
    if ((iteration + 1) % patience == 0 && !any_running()) break;
    poll_interrupt();
    state.residuals += systems;
    model.normal(state.direction, numbers(product_), systems);
    work_.reduce(systems, length, ChooseStep<Real>{{}, state});
    work_.reduce(systems, length, TakeStep<Real>{{}, state});
    work_.apply(systems, length, TurnDirection<Real>{state});
  }
  work_.apply(systems, length, DeliverSolution<Real>{state});
  return report(model.is_double());
}

bool ConjugateGradients::any_running() const {
  return std::ranges::any_of(scalars_.download(), &SolverScalars::running);
}

SolverReport ConjugateGradients::report(bool is_double) const {
  SolverReport report;
  for (const SolverScalars& scalars : scalars_.download()) {
    if (!std::isfinite(scalars.residual())) {
      throw InputError(fmt::format(
          "the solver met a number that is not finite; check the values and coil maps, and that "
          "their products with the weights, scale and regularization fit in {} precision",
          is_double ? "double" : "single"));
    }
    report.iterations = std::max(report.iterations, scalars.iterations);
    report.residual = std::max(report.residual, scalars.residual());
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

}  // namespace nufft
