#pragma once

#include <span>
#include <vector>

#include "nufft/inverse.hpp"
#include "nufft/penalty.hpp"
#include "operator/operator.hpp"

namespace nufft {

/// Throws an InputError that names the first option out of range.
void validate(const PenaltyOptions& penalty);

/// What `solve_with_penalty` holds on the device for this many images.
double proximal_bytes(double images, double image_bytes);

struct ProximalProblem {
  Shape shape{};  ///< Of one image.
  std::int64_t images = 1;
  SolverOptions solver{};  ///< Its iterations and its residual.
  PenaltyOptions penalty{};
  /// values^H W values for each image. It is only a constant in the objective, and may be empty.
  std::span<const double> energies{};
};

/// For any operator A, finds the x that minimises
///
///     norm(A x - values)_W^2 + 2 max|A^H W values| R(x),
///
/// where R is the wavelet penalty or total variation, with its strengths. Unless R couples them,
/// each image has its own step size, and stops by itself once an iteration changes it by less than
/// the share `solver.residual`. Arrays are in the device's memory.
///
/// The report's `residuals` are the values of that objective; for coupled images, of their sum.
/// Where a number is not finite, it throws an InputError.
SolverReport solve_with_penalty(Operator& model, const ProximalProblem& problem,
                                ConstVectors values, Vectors images);

}  // namespace nufft
