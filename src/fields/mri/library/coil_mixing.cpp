#include "fields/mri/library/coil_mixing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/number.hpp"
#include "nufft/errors.hpp"

namespace nufft::mri {
namespace {

Matrix<double> adjoint_of(const Matrix<double>& matrix) {
  Matrix<double> adjoint(matrix.columns, matrix.rows);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column)
      adjoint[column][row] = std::conj(matrix[row][column]);
  }
  return adjoint;
}

/// The matrix that projects onto the first `count` eigenvectors, each times (value / unit)^power.
Matrix<double> projections(const Eigensystem& system, std::int64_t count, double unit = 1,
                           double power = 0) {
  Matrix<double> rows(count, system.vectors.columns);
  for (std::int64_t row = 0; row < count; ++row) {
    const double factor = std::pow(system.values[row] / unit, power);
    for (std::int64_t column = 0; column < rows.columns; ++column)
      rows[row][column] = factor * std::conj(system.vectors[row][column]);
  }
  return rows;
}

}  // namespace

void CoilCovariance::add(std::span<const std::complex<double>> values) {
  const std::int64_t coils = sum_.rows;
  const std::int64_t count = std::ssize(values) / coils;
  std::vector<Number<double>> column(coils);
  for (std::int64_t sample = 0; sample < count; ++sample) {
    for (std::int64_t coil = 0; coil < coils; ++coil)
      column[coil] = load(values[coil * count + sample]);
    if (!std::ranges::all_of(column, [](auto value) { return std::isfinite(inner(value, value)); }))
      continue;
    ++samples_;
    for (std::int64_t row = 0; row < coils; ++row) {
      std::complex<double>* sums = sum_[row];
      const Number<double> own = column[row];
      for (std::int64_t other = 0; other < coils; ++other)
        store(sums[other], load(sums[other]) + own * conjugate(column[other]));
    }
  }
}

CoilMixing CoilMixing::identity(std::int64_t coils) {
  Matrix<double> matrix(coils, coils);
  for (std::int64_t coil = 0; coil < coils; ++coil) matrix[coil][coil] = 1;
  return {matrix, matrix};
}

CoilMixing CoilMixing::whitening(const CoilCovariance& noise) {
  const std::int64_t coils = noise.sum().rows;
  if (noise.samples() < 2 * coils) {
    throw InputError(fmt::format("prewhitening {} coils needs at least {} noise samples, not {}",
                                 coils, 2 * coils, noise.samples()));
  }
  const Eigensystem system = find_eigensystem(noise.sum());
  if (!(system.values.back() > 1e-10 * system.values.front())) {
    throw InputError(
        "the noise cannot be whitened, since a channel has none or repeats the others; leave "
        "prewhitening off");
  }
  const double mean =
      std::accumulate(system.values.begin(), system.values.end(), 0.0) / static_cast<double>(coils);
  const Matrix<double> vectors = adjoint_of(projections(system, coils));
  return {times(vectors, projections(system, coils, mean, -0.5)),
          times(vectors, projections(system, coils, mean, +0.5))};
}

CoilMixing CoilMixing::compressed(const CoilCovariance& signal, std::int64_t count) const {
  if (count < 1 || count > forward.rows) {
    throw InputError(
        fmt::format("virtual_coils is {}, but there are {} coils", count, forward.rows));
  }
  const Eigensystem system =
      find_eigensystem(times(times(forward, signal.sum()), adjoint_of(forward)));
  const Matrix<double> components = projections(system, count);
  const auto energy = [&](std::int64_t first) {
    return std::accumulate(system.values.begin(), system.values.begin() + first, 0.0);
  };
  return {times(components, forward), times(backward, adjoint_of(components)),
          energy(forward.rows) > 0 ? energy(count) / energy(forward.rows) : 1};
}

template <typename Real>
void mix_coils(const Matrix<double>& matrix, const std::complex<Real>* input, std::int64_t samples,
               std::complex<Real>* output) {
  constexpr std::int64_t cached_samples = 256;
  std::fill_n(output, matrix.rows * samples, Real{0});
  for (std::int64_t first = 0; first < samples; first += cached_samples) {
    const std::int64_t count = std::min(cached_samples, samples - first);
    for (std::int64_t row = 0; row < matrix.rows; ++row) {
      auto* __restrict sums = reinterpret_cast<Real*>(output + row * samples + first);
      for (std::int64_t column = 0; column < matrix.columns; ++column) {
        const std::complex<Real> factor(matrix[row][column]);
        const auto* parts = reinterpret_cast<const Real*>(input + column * samples + first);
        for (std::int64_t at = 0; at < 2 * count; at += 2) {
          sums[at] += factor.real() * parts[at] - factor.imag() * parts[at + 1];
          sums[at + 1] += factor.real() * parts[at + 1] + factor.imag() * parts[at];
        }
      }
    }
  }
}

template void mix_coils(const Matrix<double>&, const std::complex<float>*, std::int64_t,
                        std::complex<float>*);
template void mix_coils(const Matrix<double>&, const std::complex<double>*, std::int64_t,
                        std::complex<double>*);

}  // namespace nufft::mri
