#pragma once

#include <cmath>

#include "nufft/i0.hpp"
#include "nufft/macros.hpp"

namespace nufft {

/// The Kaiser-Bessel window I0(beta sqrt(1 - (2 x / width)^2)) / I0(beta), at `x` cells from its
/// centre; 0 beyond width / 2. It is computed in the precision of `x`, never overflows, and like
/// `i0` is header-only and gives the same bits in host code and in kernels.
template <typename Number>
NUFFT_HOST_DEVICE detail::BesselResult<Number> kaiser_bessel(Number x, double width, double beta) {
  using Real = detail::BesselResult<Number>;
  const Real ratio = static_cast<Real>(x) / static_cast<Real>(width / 2);
  if (std::fabs(ratio) > 1) return 0;
  const auto shape = std::fabs(static_cast<Real>(beta));
  const Real root = std::sqrt(std::fma(-ratio, ratio, Real{1}));
  // beta (root - 1), without the cancellation.
  const Real exponent = -shape * ratio * ratio / (1 + root);
  const Real quotient = i0e(shape * root) / i0e(shape);
  return exponent > -1000 ? detail::times_exp(quotient, exponent) : 0 * quotient;
}

}  // namespace nufft
