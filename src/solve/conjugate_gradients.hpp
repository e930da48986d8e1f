#pragma once

#include <complex>
#include <cstdint>
#include <functional>

#include "backend/buffer.hpp"
#include "backend/vector_work.hpp"
#include "nufft/inverse.hpp"

namespace nufft {

inline constexpr int max_iterations = 1'000'000;

/// Throws an InputError that names the first option out of range.
void validate(const SolverOptions& solver);

/// Independent systems (N + regularization) x = b, each with a Hermitian N that is nowhere
/// negative. Every pointer is to [systems, length] in the device's memory.
template <typename Real>
struct LinearSystems {
  std::int64_t systems = 0;
  std::int64_t length = 0;
  std::function<void(std::complex<Real>* right_sides)> right_side;
  std::function<void(const std::complex<Real>* vectors, std::complex<Real>* products)> multiply;
  double error = 0;  ///< By how much, relatively, N may depart from such a matrix.
};

/// Solves them side by side, starting at zero.
template <typename Real>
class ConjugateGradients {
 public:
  ConjugateGradients(Device& device, const SolverOptions& options);

  /// So that `solve` allocates nothing on the device.
  void prepare(std::int64_t systems, std::int64_t length);
  /// Throws an InputError where a number is not finite.
  SolverReport solve(const LinearSystems<Real>& problem, std::complex<Real>* solutions);

 private:
  [[nodiscard]] bool any_running() const;
  [[nodiscard]] SolverReport report() const;

  Device* device_;
  SolverOptions options_;
  VectorWork<Real> work_;
  Buffer<std::complex<Real>> iterate_;
  Buffer<std::complex<Real>> residual_;
  Buffer<std::complex<Real>> direction_;
  Buffer<std::complex<Real>> product_;
  Buffer<SolverScalars> scalars_;
  Buffer<double> history_;  ///< [iterations + 1, systems]
};

/// What it holds on the device.
inline double solver_bytes(const SolverOptions& options, double systems, double vector_bytes) {
  return systems * (4 * vector_bytes + 8.0 * options.iterations + 0x1p15);
}

}  // namespace nufft
