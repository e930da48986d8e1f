#pragma once

/// Marks what the shared library exports; everything else in it is hidden.
#define NUFFT_EXPORT __attribute__((visibility("default")))

/// Marks an inline function that compiles for the host and, under a CUDA compiler, for kernels.
#if defined(__CUDACC__)
#define NUFFT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define NUFFT_HOST_DEVICE inline __attribute__((always_inline))
#endif
