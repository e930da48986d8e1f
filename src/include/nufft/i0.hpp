#pragma once

// The modified Bessel function I0, header-only, for host code and kernels.
//
// It uses only operations that IEEE 754 rounds exactly, and no product feeds a sum except through
// an explicit fma. So every CPU and GPU gives the same bits, whether or not the compiler may fuse
// operations. Fast-math options void that.

#include <cmath>
#include <type_traits>

#include "nufft/i0_polynomials.hpp"
#include "nufft/macros.hpp"

namespace nufft {
namespace detail {

/// float for float, and double for every other arithmetic type.
template <typename Number>
using BesselResult =
    std::enable_if_t<std::is_arithmetic_v<Number>,
                     std::conditional_t<std::is_same_v<Number, float>, float, double>>;

/// value exp(x), which overflows only where the product does.
template <typename Real>
NUFFT_HOST_DEVICE Real times_exp(Real value, Real x) {
  constexpr double log_two = 0x1.62e42fefa39efp-1;
  constexpr auto high = static_cast<Real>(log_two);
  constexpr auto low = static_cast<Real>((log_two - high) + 0x1.abc9e3b39803fp-56);
  const Real doublings = std::rint(x * static_cast<Real>(1 / log_two));
  const Real rest = std::fma(-doublings, low, std::fma(-doublings, high, x));
  const Real growth = std::fma(rest * rest, exp_remainder(rest), rest);
  return std::ldexp(std::fma(value, growth, value), static_cast<int>(doublings));
}

template <typename Real>
NUFFT_HOST_DEVICE Real i0_near_zero(Real x) {
  const Real square = x * x;
  return std::fma(square, i0_below_2(square), Real{1});
}

/// For finite x from 2 on.
template <typename Real>
NUFFT_HOST_DEVICE Real i0e_far_from_zero(Real x) {
  if (x < 4) return i0e_below_4(x - 3);
  if (x < 8) return i0e_below_8(x - 6);
  const Real numerator = i0e_from_8(16 / x - 1);
  const Real root = std::sqrt(x);
  const Real quotient = numerator / root;
  // The residuals of the root and of the division are exact, and take both roundings back.
  const Real residual = std::fma(-quotient, std::fma(-root, root, x) / (2 * root),
                                 std::fma(-quotient, root, numerator));
  return quotient + residual / root;
}

}  // namespace detail

/// I0(x), within 4 ulp. It is infinite only where the true value passes the largest number.
template <typename Number>
NUFFT_HOST_DEVICE detail::BesselResult<Number> i0(Number argument) {
  using Real = detail::BesselResult<Number>;
  const Real x = std::fabs(static_cast<Real>(argument));
  if (x < 2) return detail::i0_near_zero(x);
  if (x < 1000) return detail::times_exp(detail::i0e_far_from_zero(x), x);
  return x >= 1000 ? static_cast<Real>(INFINITY) : static_cast<Real>(NAN);
}

/// I0(x) exp(-|x|), within 4 ulp. It never overflows.
template <typename Number>
NUFFT_HOST_DEVICE detail::BesselResult<Number> i0e(Number argument) {
  using Real = detail::BesselResult<Number>;
  const Real x = std::fabs(static_cast<Real>(argument));
  if (x < 2) return detail::times_exp(detail::i0_near_zero(x), -x);
  if (x < static_cast<Real>(INFINITY)) return detail::i0e_far_from_zero(x);
  return x > 0 ? Real{0} : static_cast<Real>(NAN);
}

}  // namespace nufft
