#pragma once

#include <memory>

#include "run/task.hpp"

namespace nufft::run {

/// Inverts the operator by conjugate gradients. It fills /residuals, which `TaskInfo::invert`
/// announces, and warns of each image that stops short of the residual that was asked for.
std::unique_ptr<Procedure> make_least_squares(Device& device, const SolverOptions& options);

}  // namespace nufft::run
