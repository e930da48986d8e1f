// The dense algebra that calibration needs, on the host. Only dense.cpp sees Eigen.

#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace nufft::mri {

/// In C order.
template <typename Real>
struct Matrix {
  Matrix() = default;
  Matrix(std::int64_t row_count, std::int64_t column_count)
      : rows(row_count), columns(column_count), numbers(row_count * column_count) {}

  std::complex<Real>* operator[](std::int64_t row) { return numbers.data() + row * columns; }
  const std::complex<Real>* operator[](std::int64_t row) const {
    return numbers.data() + row * columns;
  }
  [[nodiscard]] bool empty() const { return numbers.empty(); }

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<std::complex<Real>> numbers;
};

/// left right^H. Where the two are one object, only half of the work is done.
Matrix<float> times_adjoint(const Matrix<float>& left, const Matrix<float>& right, int threads);

/// left right, for small matrices.
Matrix<double> times(const Matrix<double>& left, const Matrix<double>& right);

struct Eigensystem {
  std::vector<double> values;  ///< From the largest down.
  Matrix<double> vectors;      ///< A row for each value. Those of a real matrix are real.
};

/// Of a Hermitian matrix.
Eigensystem find_eigensystem(const Matrix<double>& matrix);

/// Orthonormal columns that span the eigenvectors of a Gram matrix whose eigenvalues are above
/// `threshold` times the largest. Its cost follows their number, of which it finds up to `most`.
Matrix<float> dominant_subspace(const Matrix<float>& gram, double threshold, std::int64_t most,
                                int threads);

}  // namespace nufft::mri
