#pragma once

#include <cmath>
#include <complex>

#include "nufft/macros.hpp"

namespace nufft::cuda {

/// std::complex as kernels see it, aligned so that one instruction moves both parts.
template <typename Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real real;
  Real imaginary;
};

template <typename Real>
NUFFT_HOST_DEVICE Pair<Real>* as_pairs(std::complex<Real>* array) {
  return reinterpret_cast<Pair<Real>*>(array);
}
template <typename Real>
NUFFT_HOST_DEVICE const Pair<Real>* as_pairs(const std::complex<Real>* array) {
  return reinterpret_cast<const Pair<Real>*>(array);
}

template <typename Real>
NUFFT_HOST_DEVICE Pair<Real> operator*(Pair<Real> value, Real factor) {
  return {value.real * factor, value.imaginary * factor};
}

template <typename Real>
NUFFT_HOST_DEVICE Pair<Real> operator+(Pair<Real> left, Pair<Real> right) {
  return {left.real + right.real, left.imaginary + right.imaginary};
}

template <typename Real>
NUFFT_HOST_DEVICE Pair<Real> operator-(Pair<Real> left, Pair<Real> right) {
  return {left.real - right.real, left.imaginary - right.imaginary};
}

template <typename Real>
NUFFT_HOST_DEVICE Pair<Real> operator*(Pair<Real> left, Pair<Real> right) {
  return {std::fma(left.real, right.real, -(left.imaginary * right.imaginary)),
          std::fma(left.real, right.imaginary, left.imaginary * right.real)};
}

/// A sample of weight 0 is left out, even if it is not finite.
template <typename Real>
NUFFT_HOST_DEVICE Pair<Real> weighted(Pair<Real> value, Real weight) {
  return weight == 0 ? Pair<Real>{} : value * weight;
}

/// sum += value factor. The build fuses nothing by itself.
template <typename Real>
NUFFT_HOST_DEVICE void add_scaled(Pair<Real>& sum, Pair<Real> value, Real factor) {
  sum.real = std::fma(value.real, factor, sum.real);
  sum.imaginary = std::fma(value.imaginary, factor, sum.imaginary);
}

}  // namespace nufft::cuda
