#pragma once

// Launches a kernel and checks that it started.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

#include "core/sizes.hpp"
#include "cuda/device.hpp"

namespace nufft::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xFFFFFFFFU;
/// The most blocks along y or z of one launch.
inline constexpr std::int64_t max_block_rows = 65535;

struct Launch {
  const char* doing;
  cudaStream_t stream;
  dim3 blocks;
  dim3 threads;
  int shared_bytes = 0;

  template <typename... Parameters, typename... Arguments>
  void operator()(void (*kernel)(Parameters...), const Arguments&... arguments) const {
    kernel<<<blocks, threads, shared_bytes, stream>>>(arguments...);
    check_launch(doing);
  }
};

inline constexpr int plain_block = 256;

/// One thread for each of `count` things, of which there is at least one. See `thread_index`.
inline Launch launch_over(const char* doing, cudaStream_t stream, std::int64_t count) {
  return {doing, stream, static_cast<unsigned>(divide_up<std::int64_t>(count, plain_block)),
          plain_block};
}

__device__ __forceinline__ std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * plain_block + threadIdx.x;
}

/// Calls `launch(first, rows)` until `count` rows of blocks are covered.
template <typename Function>
void in_block_rows(std::int64_t count, Function launch) {
  for (std::int64_t first = 0; first < count; first += max_block_rows) {
    launch(first, static_cast<unsigned>(std::min(max_block_rows, count - first)));
  }
}

}  // namespace nufft::cuda
