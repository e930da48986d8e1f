#pragma once

#include "backend/vector_work.hpp"
#include "nufft/inverse.hpp"
#include "operator/operator.hpp"
#include "solve/solver_steps.hpp"

namespace nufft {

inline constexpr int max_iterations = 1'000'000;

/// Throws an InputError that names the first option out of range.
void validate(const SolverOptions& solver);

/// What the solver holds on the device for this many images.
inline double solver_bytes(const SolverOptions& options, double images, double image_bytes) {
  return images * (4 * image_bytes + 8.0 * options.iterations + 0x1p15);
}

enum class Start { from_zero, from_images };

/// Inverts any operator A in the sense of least squares, by conjugate gradients on the normal
/// equations (A^H W A + regularization) x = A^H W values. Each of `count` images has its own steps
/// and stops by itself. Arrays are in the device's memory. Where a number is not finite, it throws
/// an InputError.
class ConjugateGradients {
 public:
  ConjugateGradients(Device& device, const SolverOptions& options);

  void set_regularization(double regularization) {
    validate(SolverOptions{.regularization = regularization});
    options_.regularization = regularization;
  }

  /// So that solving allocates nothing on the device.
  void prepare(Operator& model, std::int64_t count);
  [[nodiscard]] double bytes_needed(const Operator& model, std::int64_t count) const {
    return solver_bytes(options_, static_cast<double>(count),
                        static_cast<double>(model.columns() * model.complex_bytes()));
  }

  SolverReport solve(Operator& model, ConstVectors values, Vectors images, std::int64_t count,
                     Start start = Start::from_zero);
  /// With these in place of A^H W values.
  SolverReport solve_normal(Operator& model, ConstVectors right_hand_sides, Vectors images,
                            std::int64_t count);

 private:
  /// With the right-hand sides in `residual_`.
  template <typename Real>
  SolverReport iterate(Operator& model, std::complex<Real>* images, Start start);
  [[nodiscard]] bool any_running() const;
  [[nodiscard]] SolverReport report(bool is_double) const;

  Device* device_;
  SolverOptions options_;
  VectorWork work_;
  Buffer<std::byte> iterate_;
  Buffer<std::byte> residual_;
  Buffer<std::byte> direction_;
  Buffer<std::byte> product_;
  Buffer<SolverScalars> scalars_;
  Buffer<double> history_;  ///< [iterations + 1, images]
};

}  // namespace nufft
