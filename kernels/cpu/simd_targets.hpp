#pragma once

// Include this before any Highway header. The kernels are compiled for AVX-512, AVX2 and NEON, and
// for the compiler's baseline. They keep arrays of vectors, which rules out those of unknown size,
// and they need room for a complex number in a vector, which rules out Highway's one-lane target.
#define HWY_DISABLED_TARGETS                                                                 \
  ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | \
   HWY_RVV)
#define HWY_BROKEN_EMU128 0
