#pragma once

#include <complex>

namespace nufft::cuda {

/// std::complex as kernels see it, aligned so that one instruction moves both parts.
template <typename Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real real;
  Real imaginary;
};

template <typename Real>
__host__ __device__ Pair<Real>* as_pairs(std::complex<Real>* array) {
  return reinterpret_cast<Pair<Real>*>(array);
}
template <typename Real>
__host__ __device__ const Pair<Real>* as_pairs(const std::complex<Real>* array) {
  return reinterpret_cast<const Pair<Real>*>(array);
}

template <typename Real>
__device__ __forceinline__ Pair<Real> operator*(Pair<Real> value, Real factor) {
  return {value.real * factor, value.imaginary * factor};
}

template <typename Real>
__device__ __forceinline__ Pair<Real> operator+(Pair<Real> left, Pair<Real> right) {
  return {left.real + right.real, left.imaginary + right.imaginary};
}

/// sum += value factor. The build fuses nothing by itself.
template <typename Real>
__device__ __forceinline__ void add_scaled(Pair<Real>& sum, Pair<Real> value, Real factor) {
  sum.real = fma(value.real, factor, sum.real);
  sum.imaginary = fma(value.imaginary, factor, sum.imaginary);
}

}  // namespace nufft::cuda
