#pragma once

#include <complex>
#include <vector>

#include "check/self_test.hpp"
#include "io/inputs.hpp"

namespace nufft::fourier {

/// Seeded arrays for one shape of modes. Single-precision values serve both precisions.
class SeededProblem {
 public:
  explicit SeededProblem(Shape shape);

  /// One in each dimension.
  static std::vector<SeededProblem> all();

  /// Views of the arrays: three items of values at weighted points, or else at the modes.
  [[nodiscard]] io::Inputs inputs(bool values_are_modes = false) const;
  [[nodiscard]] io::ArrayPointer targets() const;
  /// Such as "2D type1".
  [[nodiscard]] std::string title(std::string_view task) const;

  Shape modes;

 private:
  std::int64_t mode_count_;
  std::vector<double> points_;
  std::vector<double> targets_;
  std::vector<std::complex<float>> values_;
  std::vector<float> weights_;
};

/// Types 1, 2 and 3 in each dimension and precision, from the loosest tolerance to the tightest,
/// and density weights.
void self_test(const check::CheckCase& check_case);

}  // namespace nufft::fourier
