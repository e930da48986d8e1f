#pragma once

// Matrix products on the tensor cores, from sm_80 on: sums (16 x 8) += a (16 x k) b (k x 8).
//
// Operands come in slices of 4 along k. Of each slice, lane 4 g + t gives a[g][t], a[g + 8][t] and
// b[t][g]. Of the sums it holds columns 2 t and 2 t + 1 of row g, and then those of row g + 8.

#include <cuda_runtime.h>

namespace nufft::cuda {

#ifdef __CUDA_ARCH__
inline constexpr int compiling_for = __CUDA_ARCH__ / 10;
#else
inline constexpr int compiling_for = 90;
#endif
inline constexpr bool has_tensor_cores = compiling_for >= 80;
/// The data-centre cards hold 32 blocks on a multiprocessor, and the others 16 or 24.
inline constexpr int most_resident_blocks =
    compiling_for == 80 || (compiling_for >= 90 && compiling_for < 110) ? 32 : 16;

__device__ __forceinline__ void multiply_add(double (&sums)[4], const double (&a)[2], double b) {
  if constexpr (compiling_for >= 90) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(b));
  } else {
    // Ampere multiplies eight rows at a time.
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1},{%2},{%3},{%0,%1};"
          : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
          : "d"(a[half]), "d"(b));
    }
  }
}

/// One slice or two. On Hopper, one long instruction beats two short ones.
template <int Slices>
__device__ __forceinline__ void multiply_add(double (&sums)[4], const double (&a)[Slices][2],
                                             const double (&b)[Slices]) {
  if constexpr (compiling_for >= 90 && Slices == 2) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0][0]), "d"(a[0][1]), "d"(a[1][0]), "d"(a[1][1]), "d"(b[0]), "d"(b[1]));
  } else {
#pragma unroll
    for (int slice = 0; slice < Slices; ++slice) multiply_add(sums, a[slice], b[slice]);
  }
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

/// Two floats, each in two bfloat16 parts. Three products of parts give a whole product to about
/// 2^-18. One such operand stands for two slices.
struct Halves {
  Halves() = default;
  __device__ __forceinline__ Halves(float first, float second) {
    const unsigned leading = pack(first, second);
    high = leading;
    low = pack(first - __uint_as_float(leading << 16U),
               second - __uint_as_float(leading & 0xFFFF0000U));
  }

  static __device__ __forceinline__ unsigned pack(float first, float second) {
    unsigned both;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(second), "f"(first));
    return both;
  }

  unsigned high;
  unsigned low;
};

__device__ __forceinline__ void multiply_add_bfloat16(float (&sums)[4], uint4 a, uint2 b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

/// Four slices at once. These sums round towards zero.
__device__ __forceinline__ void multiply_add(float (&sums)[4], const Halves (&a)[2],
                                             const Halves (&next_a)[2], Halves b, Halves next_b) {
  const uint4 high{a[0].high, a[1].high, next_a[0].high, next_a[1].high};
  multiply_add_bfloat16(sums, {a[0].low, a[1].low, next_a[0].low, next_a[1].low},
                        {b.high, next_b.high});
  multiply_add_bfloat16(sums, high, {b.low, next_b.low});
  multiply_add_bfloat16(sums, high, {b.high, next_b.high});
}

/// Two slices at once.
__device__ __forceinline__ void multiply_add(float (&sums)[4], const Halves (&a)[2], Halves b) {
  multiply_add_bfloat16(sums, {a[0].high, a[1].high, a[0].low, a[1].low}, {b.low, b.high});
  asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3},{%4,%5},{%6},{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0].high), "r"(a[1].high), "r"(b.high));
}

}  // namespace nufft::cuda
