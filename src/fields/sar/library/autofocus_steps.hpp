// The element-wise work of autofocus, for `VectorWork`.

#pragma once

#include <cstdint>

#include "backend/number.hpp"
#include "backend/reductions.hpp"

namespace nufft::sar {

/// The sum of |image|^4. One row.
template <typename Real>
struct SumSquaredIntensities : Sum {
  const std::complex<Real>* image;
  double* total;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t, std::int64_t index) const {
    const double intensity = inner(load(image[index]), load(image[index]));
    return intensity * intensity;
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t, double sum) const { *total = sum; }
};

/// Multiplies each pixel by its intensity and by `factor`. One row.
template <typename Real>
struct WeighByIntensity {
  std::complex<Real>* image;
  double factor;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    const Number<Real> value = load(image[index]);
    const double weight = inner(value, value) * factor;
    store(image[index],
          {static_cast<Real>(value.real * weight), static_cast<Real>(value.imaginary * weight)});
  }
};

/// The inner product of each pulse of two phase histories. Rows are [pulses, 2], for its real and
/// imaginary part, and columns tones.
template <typename Real>
struct CorrelatePulses : Sum {
  const std::complex<Real>*left, *right;
  std::int64_t tones;
  double* products;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t tone) const {
    const std::int64_t index = row / 2 * tones + tone;
    const Number<Real> value = load(right[index]);
    return inner(load(left[index]),
                 row % 2 == 0 ? value : Number<Real>{value.imaginary, -value.real});
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double sum) const { products[row] = sum; }
};

}  // namespace nufft::sar
