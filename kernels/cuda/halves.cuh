#pragma once

// Single precision on the half-precision tensor cores.
//
// A float is held as the sum of two halves, which keeps 22 of its 24 bits. Three products of halves
// then give a product of floats. Halves have little range, so values are first multiplied by a
// power of two, which follows the largest that a work item has met.

#include <cuda_fp16.h>

#include <cstring>

#include "cuda/complex.cuh"
#include "cuda/launch.cuh"

namespace nufft::cuda {

/// Two floats, each in two parts. The tensor cores take them as neighbours along k.
struct alignas(8) Halves {
  Halves() = default;
  __device__ __forceinline__ Halves(float first, float second)
      : high(__floats2half2_rn(first, second)),
        low(__floats2half2_rn(first - __low2float(high), second - __high2float(high))) {}

  __half2 high;
  __half2 low;
};

/// It takes half as many instructions as multiplying the floats and splitting the products.
__device__ __forceinline__ Halves operator*(const Halves& left, const Halves& right) {
  Halves product;
  product.high = __hmul2_rn(left.high, right.high);
  product.low = __hfma2(left.high, right.high, __hneg2(product.high));
  product.low = __hfma2(left.low, right.high, __hfma2(left.high, right.low, product.low));
  return product;
}

__device__ __forceinline__ unsigned bits_of(const __half2& halves) {
  const __half2_raw raw = halves;
  unsigned bits;
  std::memcpy(&bits, &raw, sizeof bits);
  return bits;
}

/// sums (16 x 8) += a (16 x 8 Slices) b (8 Slices x 8). Of each slice, lane 4 g + t gives columns
/// 2 t and 2 t + 1 of rows g and g + 8 of a, and the same rows of column g of b. The sums lie as in
/// tensor_cores.cuh. They round towards zero, so the small products go first.
template <int Slices>
__device__ __forceinline__ void multiply_add(float (&sums)[4], const Halves (&a)[Slices][2],
                                             const Halves (&b)[Slices]) {
  const auto add = [&](const __half2& a0, const __half2& a1, const __half2& a2, const __half2& a3,
                       const __half2& b0, const __half2& b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(bits_of(a0)), "r"(bits_of(a1)), "r"(bits_of(a2)), "r"(bits_of(a3)), "r"(bits_of(b0)),
          "r"(bits_of(b1)));
  };
  if constexpr (Slices == 2) {
    add(a[0][0].low, a[0][1].low, a[1][0].low, a[1][1].low, b[0].high, b[1].high);
    add(a[0][0].high, a[0][1].high, a[1][0].high, a[1][1].high, b[0].low, b[1].low);
    add(a[0][0].high, a[0][1].high, a[1][0].high, a[1][1].high, b[0].high, b[1].high);
  } else {
    add(a[0][0].high, a[0][1].high, a[0][0].low, a[0][1].low, b[0].low, b[0].high);
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(bits_of(a[0][0].high)), "r"(bits_of(a[0][1].high)), "r"(bits_of(b[0].high)));
  }
}

/// NaN is passed over.
__device__ __forceinline__ float largest_part(Pair<float> value, float so_far = 0) {
  return fmaxf(so_far, fmaxf(fabsf(value.real), fabsf(value.imaginary)));
}

/// The power of two that brings one vector's numbers into the range of halves. It only ever falls.
/// No number is then off by more than 2^-36 of the largest so far, beyond its own rounding.
class HalfScale {
 public:
  /// Scaled numbers stay below this.
  static constexpr float limit = 0x1p15F;

  [[nodiscard]] __device__ __forceinline__ float factor() const { return factor_; }
  [[nodiscard]] __device__ __forceinline__ float inverse() const {
    return __uint_as_float((2 * bias << mantissa_bits) - __float_as_uint(factor_));
  }

  /// Makes room for the `largest` numbers of `Lanes` neighbouring lanes, and returns what the
  /// factor was multiplied by. The whole warp calls it. An infinite number gets no room, and spoils
  /// only the results near it.
  template <int Lanes>
  __device__ __forceinline__ float fit(float largest) {
    if (isinf(largest)) largest = 0;
#pragma unroll
    for (int distance = 1; distance < Lanes; distance *= 2)
      largest = fmaxf(largest, __shfl_xor_sync(whole_warp, largest, distance));
    if (largest * factor_ < limit) return 1;
    const float before = inverse();
    factor_ =
        __uint_as_float((2 * bias + fitted_exponent - (__float_as_uint(largest) >> mantissa_bits))
                        << mantissa_bits);
    return factor_ * before;
  }

 private:
  static constexpr unsigned bias = 127;
  static constexpr unsigned mantissa_bits = 23;
  /// Of the largest number after a change. It may grow eightfold before the next.
  static constexpr unsigned fitted_exponent = 11;

  /// Small enough that its inverse may be scaled again, and stay a normal float.
  float factor_ = 0x1p110F;
};

}  // namespace nufft::cuda
