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

  bool operator==(const WindowPolynomial&) const = default;
};

template <typename Real>
struct TapPair {
  Real tap;
  Real mirror;
};

/// Tap `tap` and its mirror, which share the even and odd halves of one polynomial. Every step is
/// an explicit fma, so the host and the device round alike; and since unused powers are zero, any
/// `Degree` from the window's own up gives the same bits. A middle tap is its own mirror.
template <int Degree, typename Real>
NUFFT_HOST_DEVICE TapPair<Real> evaluate_tap_pair(const WindowPolynomial<Real>& window, Real offset,
                                                  int tap) {
  constexpr int top_even = Degree / 2 * 2;
  constexpr int top_odd = (Degree - 1) / 2 * 2 + 1;
  const Real square = offset * offset;
  Real even = window.coefficients[top_even][tap];
  for (int power = top_even - 2; power >= 0; power -= 2) {
    even = std::fma(even, square, window.coefficients[power][tap]);
  }
  Real odd = window.coefficients[top_odd][tap];
  for (int power = top_odd - 2; power >= 0; power -= 2) {
    odd = std::fma(odd, square, window.coefficients[power][tap]);
  }
  return {std::fma(offset, odd, even), std::fma(-offset, odd, even)};
}

/// The window at each of its taps.
template <int Width, typename Real>
NUFFT_HOST_DEVICE void evaluate_window(const WindowPolynomial<Real>& window, Real offset,
                                       Real (&taps)[Width]) {
  for (int tap = 0; tap < (Width + 1) / 2; ++tap) {
    const TapPair<Real> pair = evaluate_tap_pair<window_degree(Width)>(window, offset, tap);
    taps[Width - 1 - tap] = pair.mirror;
    taps[tap] = pair.tap;
  }
}

/// Interpolates each tap at Chebyshev nodes, through `nufft::i0e` in double.
template <typename Real>
WindowPolynomial<Real> fit_window(int width, double beta);

}  // namespace nufft
