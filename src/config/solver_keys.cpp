#include "config/solver_keys.hpp"

#include "solve/conjugate_gradients.hpp"

namespace nufft {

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

}  // namespace nufft
