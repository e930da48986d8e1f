#pragma once

// Matrix products on Hopper's tensor cores: sums (16 x 8) += a (16 x k) b (k x 8).
//
// Operands come in slices of 4 along k. Of each slice, lane 4 g + t gives a[g][t], a[g + 8][t] and
// b[t][g]. Of the sums it holds columns 2 t and 2 t + 1 of row g, and then those of row g + 8.

#include <cuda_runtime.h>

namespace nufft::cuda {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
inline constexpr bool compiling_for_hopper = false;
#else
inline constexpr bool compiling_for_hopper = true;
#endif

__device__ __forceinline__ void multiply_add(double (&sums)[4], const double (&a)[2], double b) {
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(b));
}

/// A float in two parts for TF32 arithmetic, which reads only the leading 11 bits of each. Three
/// products of parts give the whole product to about 2^-21.
struct Split {
  Split() = default;
  __device__ __forceinline__ Split(float value) {
    const unsigned leading = __float_as_uint(value) & 0xFFFFE000U;
    high = leading;
    low = __float_as_uint(value - __uint_as_float(leading));
  }

  unsigned high;
  unsigned low;
};

/// Two slices at once. The products with a low part go to `small_sums`, which may be `sums` itself.
/// These sums round towards zero, so those go first, and callers keep chains short.
__device__ __forceinline__ void multiply_add(float (&sums)[4], float (&small_sums)[4],
                                             const Split (&a)[2], const Split (&next_a)[2], Split b,
                                             Split next_b) {
  const auto add = [&](float (&to)[4], unsigned Split::* of_a, unsigned Split::* of_b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
        : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])
        : "r"(a[0].*of_a), "r"(a[1].*of_a), "r"(next_a[0].*of_a), "r"(next_a[1].*of_a),
          "r"(b.*of_b), "r"(next_b.*of_b));
  };
  add(small_sums, &Split::low, &Split::high);
  add(small_sums, &Split::high, &Split::low);
  add(sums, &Split::high, &Split::high);
}

}  // namespace nufft::cuda
