#pragma once

#include <complex>
#include <cstdint>
#include <optional>

#include "solve/conjugate_gradients.hpp"
#include "solve/encoding.hpp"

namespace nufft {

/// The inverse on one device, over that device's memory: `InversePlan` without the copies.
template <typename Real>
class Inverse {
 public:
  using Complex = std::complex<Real>;

  Inverse(Device& device, const Options& options, const SolverOptions& solver,
          std::optional<InverseDesign> fixed_design = std::nullopt)
      : encoding_(device, options, solver, fixed_design), solver_(device, solver) {}

  /// Takes the points, weights and coil maps.
  [[nodiscard]] Encoding<Real>& encoding() { return encoding_; }

  /// The set-up that `solve` would otherwise begin with.
  void prepare(std::int64_t batch) {
    encoding_.prepare(batch);
    solver_.prepare(encoding_.points().sets * batch, encoding_.modes());
  }

  /// From values [sets, batch, coils, points] to images [sets, batch, modes...].
  SolverReport solve(const Complex* values, Complex* images, std::int64_t batch) {
    const InverseDesign& design = encoding_.design();
    SolverReport report = solver_.solve(
        {.systems = encoding_.points().sets * batch,
         .length = encoding_.modes(),
         .right_side = [&](Complex* right_sides) { encoding_.adjoint(values, right_sides, batch); },
         .multiply = [&](const Complex* vectors,
                         Complex* products) { encoding_.normal(vectors, products, batch); },
         // Two transforms are each other's adjoints however coarse they are; a kernel is not.
         .error = design.toeplitz && design.transform.gridding
                      ? design.transform.grid.predicted_error
                      : 0},
        images);
    report.toeplitz = design.toeplitz;
    return report;
  }

 private:
  Encoding<Real> encoding_;
  ConjugateGradients<Real> solver_;
};

}  // namespace nufft
