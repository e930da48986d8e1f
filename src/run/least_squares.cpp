#include "run/least_squares.hpp"

#include <fmt/format.h>

#include <limits>

#include "solve/conjugate_gradients.hpp"

namespace nufft::run {
namespace {

std::string describe_shortfall(const SolverOptions& options, std::span<const double> residuals) {
  const bool ran_out = std::ssize(residuals) > options.iterations &&
                       residuals.back() != residuals[residuals.size() - 2];
  return fmt::format(
      "{{}} image(s) stopped short of solver.residual = {:g} (see /residuals): {}",
      options.residual,
      ran_out ? fmt::format(
                    "not converged after {} iterations. That is usual for noisy or undersampled "
                    "data, where more iterations only fit the noise: set solver.regularization, or "
                    "solver.residual = 0 to accept this many. On clean data, density weights "
                    "converge sooner",
                    options.iterations)
              : "not converged, as the residual fell no further; tighten transform.tolerance, use "
                "double precision, or add regularization");
}

void record(const SolverOptions& options, const Piece& piece, const SolverReport& report,
            Outcome& outcome) {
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

class LeastSquares final : public Procedure {
 public:
  LeastSquares(Device& device, const SolverOptions& options)
      : options_(options), solver_(device, options) {}

  void prepare(Operator& model, const Piece& piece) override {
    solver_.prepare(model, piece.items.count);
  }
  void run(Operator& model, const Geometry& /*geometry*/, const Piece& piece, ConstVectors values,
           Vectors result, Outcome& outcome) override {
    record(options_, piece, solver_.solve(model, values, result, piece.items.count), outcome);
  }

 private:
  SolverOptions options_;
  ConjugateGradients solver_;
};

}  // namespace

std::unique_ptr<Procedure> make_least_squares(Device& device, const SolverOptions& options) {
  return std::make_unique<LeastSquares>(device, options);
}

}  // namespace nufft::run
