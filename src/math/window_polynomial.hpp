#pragma once

#include <cmath>

#include "nufft/macros.hpp"

namespace nufft {

inline constexpr int min_width = 2;
/// Wider windows gain nothing at this precision's rounding error.
template <typename Real>
inline constexpr int max_width = sizeof(Real) == 4 ? 8 : 16;

/// The least degree that adds under 5% to the aliasing error, at oversampling up to 4.
NUFFT_HOST_DEVICE constexpr int window_degree(int width) {
  constexpr int degrees[] = {2, 4, 4, 5, 6, 6, 7, 8, 8, 9, 10, 11, 11, 12, 12};
  return degrees[width - min_width];
}

/// The Kaiser-Bessel window, with peak 1, as one polynomial in `window_offset` per tap. Only the
/// first half of the taps is stored: tap width - 1 - i is tap i at the negated offset.
template <typename Real>
struct WindowPolynomial {
  Real coefficients[window_degree(max_width<Real>) + 1][max_width<Real> / 2];  ///< [power][tap]
};

/// The window at each of its taps. Mirror taps share the even and odd halves of one polynomial.
/// Every step is an explicit fma, so the host and the device round alike.
template <int Width, typename Real>
NUFFT_HOST_DEVICE void evaluate_window(const WindowPolynomial<Real>& window, Real offset,
                                       Real (&taps)[Width]) {
  constexpr int top_even = window_degree(Width) / 2 * 2;
  constexpr int top_odd = (window_degree(Width) - 1) / 2 * 2 + 1;
  const Real square = offset * offset;
  for (int tap = 0; tap < (Width + 1) / 2; ++tap) {
    Real even = window.coefficients[top_even][tap];
    for (int power = top_even - 2; power >= 0; power -= 2) {
      even = std::fma(even, square, window.coefficients[power][tap]);
    }
    if (2 * tap + 1 == Width) {  // The middle tap is even: its odd coefficients are zero.
      taps[tap] = even;
      continue;
    }
    Real odd = window.coefficients[top_odd][tap];
    for (int power = top_odd - 2; power >= 0; power -= 2) {
      odd = std::fma(odd, square, window.coefficients[power][tap]);
    }
    taps[tap] = std::fma(offset, odd, even);
    taps[Width - 1 - tap] = std::fma(-offset, odd, even);
  }
}

/// Interpolates each tap at Chebyshev nodes, through `nufft::i0e` in double.
template <typename Real>
WindowPolynomial<Real> fit_window(int width, double beta);

}  // namespace nufft
