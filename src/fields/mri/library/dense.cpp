#include "fields/mri/library/dense.hpp"

#define EIGEN_DONT_PARALLELIZE  // Work is shared over this library's own threads.
#define EIGEN_MPL2_ONLY
#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <algorithm>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"
#include "nufft/errors.hpp"

namespace nufft::mri {
namespace {

template <typename Real>
using Rows = Eigen::Matrix<std::complex<Real>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <typename Real>
Eigen::Map<const Rows<Real>> view(const Matrix<Real>& matrix) {
  return {matrix.numbers.data(), matrix.rows, matrix.columns};
}
template <typename Real>
Eigen::Map<Rows<Real>> view(Matrix<Real>& matrix) {
  return {matrix.numbers.data(), matrix.rows, matrix.columns};
}

/// The rows F of a Cholesky factor, with gram about F^H F. Each takes the largest diagonal element
/// that is left, until that is under `floor`.
Matrix<float> pivoted_cholesky(const Matrix<float>& gram, double floor, std::int64_t most) {
  Matrix<float> factor(std::min(most, gram.rows), gram.rows);
  auto rows = view(factor);
  Eigen::VectorXf left = view(gram).diagonal().real();
  std::int64_t rank = 0;
  for (Eigen::Index pivot = 0; rank < factor.rows && left.maxCoeff(&pivot) > floor; ++rank) {
    const Eigen::RowVectorXcf earlier = rows.col(pivot).head(rank).adjoint();
    Eigen::RowVectorXcf row = view(gram).row(pivot);
    row.noalias() -= earlier * rows.topRows(rank);
    rows.row(rank) = row / std::sqrt(left[pivot]);
    left -= rows.row(rank).cwiseAbs2().transpose();
    left[pivot] = 0;
  }
  factor.rows = rank;
  factor.numbers.resize(rank * factor.columns);
  return factor;
}

}  // namespace

Matrix<float> times_adjoint(const Matrix<float>& left, const Matrix<float>& right, int threads) {
  constexpr std::int64_t band = 48;
  const bool is_hermitian = &left == &right;
  Matrix<float> product(left.rows, right.rows);
  const std::int64_t bands = divide_up(left.rows, band);
  for_each_item(threads, bands, [&](int, std::int64_t item) {
    const std::int64_t first = (bands - 1 - item) * band;
    const std::int64_t count = std::min(band, left.rows - first);
    const std::int64_t columns = is_hermitian ? first + count : right.rows;
    view(product).block(first, 0, count, columns).noalias() =
        view(left).middleRows(first, count) * view(right).topRows(columns).adjoint();
  });
  for (std::int64_t row = 0; is_hermitian && row < product.rows; ++row) {
    for (std::int64_t column = 0; column < row; ++column)
      product[column][row] = std::conj(product[row][column]);
  }
  return product;
}

Matrix<double> times(const Matrix<double>& left, const Matrix<double>& right) {
  Matrix<double> product(left.rows, right.columns);
  view(product) = view(left).lazyProduct(view(right));
  return product;
}

Eigensystem find_eigensystem(const Matrix<double>& matrix) {
  if (matrix.empty()) return {};
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver{Eigen::MatrixXcd(view(matrix))};
  if (solver.info() != Eigen::Success)
    throw InputError("the calibration met a number that is not finite");
  Eigensystem system{{}, {matrix.rows, matrix.rows}};
  for (std::int64_t index = 0; index < matrix.rows; ++index) {
    system.values.push_back(solver.eigenvalues()[matrix.rows - 1 - index]);
    std::copy_n(&solver.eigenvectors()(0, matrix.rows - 1 - index), matrix.rows,
                system.vectors[index]);
  }
  return system;
}

// The eigenvectors of F^H F follow from those of F F^H, which is small.
Matrix<float> dominant_subspace(const Matrix<float>& gram, double threshold, std::int64_t most,
                                int threads) {
  // The largest eigenvalue is at least the largest diagonal element, and usually many times that.
  const double floor = threshold / 30 * view(gram).diagonal().real().maxCoeff();
  const Matrix<float> factor = pivoted_cholesky(gram, floor, most);
  const Matrix<float> small = times_adjoint(factor, factor, threads);
  Matrix<double> wide(small.rows, small.rows);
  std::ranges::copy(small.numbers, wide.numbers.begin());
  const Eigensystem system = find_eigensystem(wide);
  const auto kept = std::ranges::count_if(
      system.values, [&](double value) { return value > threshold * system.values.front(); });

  Matrix<float> mixing(kept, factor.rows);
  for (std::int64_t row = 0; row < kept; ++row) {
    for (std::int64_t column = 0; column < factor.rows; ++column)
      mixing[row][column] = std::conj(system.vectors[row][column]) / std::sqrt(system.values[row]);
  }
  Matrix<float> adjoint(factor.columns, factor.rows);
  view(adjoint) = view(factor).adjoint();
  return times_adjoint(adjoint, mixing, threads);
}

}  // namespace nufft::mri
