// The procedure of a task that inverts its operator with a wavelet or total-variation penalty.

#pragma once

#include "nufft/penalty.hpp"
#include "run/task.hpp"

namespace nufft::run {

/// Gives the task that procedure, which saves each item's objective as /objective.
void add_objective(TaskInfo& info, const SolverOptions& solver);

/// values^H W values for each of `count` items.
using EnergyFunction = std::vector<double> (*)(Operator& model, ConstVectors values,
                                               std::int64_t count);

/// `shape` is that of one image. Where frames are coupled, a piece must hold all of them. Without
/// `energies`, the objective lacks that constant.
std::unique_ptr<Procedure> make_penalised(const Shape& shape, const SolverOptions& solver,
                                          const PenaltyOptions& penalty,
                                          EnergyFunction energies = nullptr);

}  // namespace nufft::run
