#pragma once

#include <cmath>
#include <complex>

#include "nufft/macros.hpp"

namespace nufft {

/// A complex number in arithmetic that the host and the device share.
template <typename Real>
struct Number {
  Real real;
  Real imaginary;
};

/// As a GPU's arrays hold it, so that one instruction moves both parts.
template <typename Real>
struct alignas(2 * sizeof(Real)) AlignedNumber : Number<Real> {};

template <typename Real>
NUFFT_HOST_DEVICE Number<Real> load(const std::complex<Real>& place) {
#if defined(__CUDA_ARCH__)
  const auto value = reinterpret_cast<const AlignedNumber<Real>&>(place);
  return {value.real, value.imaginary};
#else
  return {place.real(), place.imag()};
#endif
}

template <typename Real>
NUFFT_HOST_DEVICE void store(std::complex<Real>& place, Number<Real> value) {
#if defined(__CUDA_ARCH__)
  reinterpret_cast<AlignedNumber<Real>&>(place) = {value};
#else
  place = {value.real, value.imaginary};
#endif
}

template <typename Real>
NUFFT_HOST_DEVICE Number<Real> operator+(Number<Real> left, Number<Real> right) {
  return {left.real + right.real, left.imaginary + right.imaginary};
}

template <typename Real>
NUFFT_HOST_DEVICE Number<Real> operator*(Number<Real> value, Real factor) {
  return {value.real * factor, value.imaginary * factor};
}

template <typename Real>
NUFFT_HOST_DEVICE Number<Real> operator*(Number<Real> left, Number<Real> right) {
  return {left.real * right.real - left.imaginary * right.imaginary,
          left.real * right.imaginary + left.imaginary * right.real};
}

template <typename Real>
NUFFT_HOST_DEVICE Number<Real> conjugate(Number<Real> value) {
  return {value.real, -value.imaginary};
}

/// Re(conj(left) right), in double.
template <typename Real>
NUFFT_HOST_DEVICE double inner(Number<Real> left, Number<Real> right) {
  return static_cast<double>(left.real) * right.real +
         static_cast<double>(left.imaginary) * right.imaginary;
}

}  // namespace nufft
