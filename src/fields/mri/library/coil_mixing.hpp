// Linear combinations of a scan's channels: prewhitening and coil compression.

#pragma once

#include <span>

#include "fields/mri/library/dense.hpp"

namespace nufft::mri {

/// The sum of v v^H over the columns v of arrays [coils, samples].
class CoilCovariance {
 public:
  explicit CoilCovariance(std::int64_t coils) : sum_(coils, coils) {}

  /// Columns that are not finite are left out.
  void add(std::span<const std::complex<double>> values);
  [[nodiscard]] const Matrix<double>& sum() const { return sum_; }
  [[nodiscard]] std::int64_t samples() const { return samples_; }

 private:
  Matrix<double> sum_;
  std::int64_t samples_ = 0;
};

struct CoilMixing {
  Matrix<double> forward;   ///< [virtual coils, coils]
  Matrix<double> backward;  ///< [coils, virtual coils]; `forward` times this is the identity.
  double kept_energy = 1;   ///< The share of the signal that compression keeps.

  static CoilMixing identity(std::int64_t coils);
  /// Makes the noise of all channels equal and uncorrelated, and keeps its mean power. Throws an
  /// InputError where the noise does not determine that.
  static CoilMixing whitening(const CoilCovariance& noise);
  /// This mixing, and then the `count` principal components of what it makes of the signal.
  [[nodiscard]] CoilMixing compressed(const CoilCovariance& signal, std::int64_t count) const;
};

/// output [rows, samples] = matrix input [columns, samples]
template <typename Real>
void mix_coils(const Matrix<double>& matrix, const std::complex<Real>* input, std::int64_t samples,
               std::complex<Real>* output);

}  // namespace nufft::mri
