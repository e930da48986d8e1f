// The keys of [solver].

#pragma once

#include "config/config.hpp"
#include "nufft/inverse.hpp"
#include "nufft/penalty.hpp"

namespace nufft {

inline const Keys solver_keys{"solver.iterations", "solver.residual", "solver.regularization",
                              "solver.toeplitz"};

inline const Keys penalty_keys{"solver.penalty", "solver.strength", "solver.frame_strength"};

/// Reads no key where `solver.penalty` is absent.
PenaltyOptions read_penalty(Config& config);
/// The others, as that penalty uses them.
SolverOptions read_solver(Config& config, const PenaltyOptions& penalty = {});

}  // namespace nufft
