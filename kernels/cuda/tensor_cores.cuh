#pragma once

// Products in double on the tensor cores, from sm_80 on: sums (16 x 8) += a (16 x k) b (k x 8).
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

}  // namespace nufft::cuda
