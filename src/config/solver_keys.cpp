#include "config/solver_keys.hpp"

#include "solve/conjugate_gradients.hpp"

namespace nufft {

PenaltyOptions read_penalty(Config& config) {
  PenaltyOptions options;
  if (config.has("solver.penalty")) {
    options.penalty =
        config.choice<Penalty>("solver.penalty", {{"tikhonov", Penalty::tikhonov},
                                                  {"wavelet", Penalty::wavelet},
                                                  {"total-variation", Penalty::total_variation}});
  }
  for (const auto& [key, strength] : {std::pair{"solver.strength", &options.strength},
                                      {"solver.frame_strength", &options.frame_strength}}) {
    if (options.penalty != Penalty::tikhonov) {
      *strength = config.number(key, *strength);
      if (*strength < 0 || *strength > 1e6)
        config.fail(key, "is relative to the data's scale, and must be 0 to 1e6");
    } else if (config.has(key)) {
      config.fail(
          key,
          R"(needs solver.penalty = "wavelet" or "total-variation"; Tikhonov's weight is solver.regularization)");
    }
  }
  return options;
}

SolverOptions read_solver(Config& config, const PenaltyOptions& penalty) {
  SolverOptions usual;
  if (penalty.penalty != Penalty::tikhonov) usual.iterations = usual_proximal_iterations;
  SolverOptions solver{
      .iterations = static_cast<int>(
          config.integer("solver.iterations", 1, max_iterations, usual.iterations)),
      .residual = config.number("solver.residual", usual.residual),
      .regularization = config.number("solver.regularization", usual.regularization)};
  if (solver.residual < 0 || solver.residual >= 1)
    config.fail("solver.residual", "is relative, and must be 0 or more and less than 1");
  if (solver.regularization < 0) config.fail("solver.regularization", "must be 0 or more");
  if (solver.regularization > 0 && penalty.penalty != Penalty::tikhonov)
    config.fail("solver.regularization",
                "is Tikhonov's weight; that of this penalty is solver.strength");
  const std::string key = "solver.toeplitz";
  if (config.has(key) && !config.is_text(key)) {
    solver.toeplitz = config.flag(key) ? Toeplitz::always : Toeplitz::never;
  } else if (config.text(key, "auto") != "auto") {
    config.fail(key, R"(must be "auto", or true or false without quotes)");
  }
  return solver;
}

}  // namespace nufft
