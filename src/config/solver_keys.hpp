// The keys of [solver].

#pragma once

#include "config/config.hpp"
#include "nufft/inverse.hpp"

namespace nufft {

inline const Keys solver_keys{"solver.iterations", "solver.residual", "solver.regularization",
                              "solver.toeplitz"};

SolverOptions read_solver(Config& config);

}  // namespace nufft
