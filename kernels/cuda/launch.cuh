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

/// For `Launch::overlapping`: of any kernel, of an FFT pass, and of a kernel that needs little of
/// either memory.
inline constexpr std::int64_t most_overlapping_numbers = 1 << 22;
inline constexpr std::int64_t most_overlapping_fft_numbers = 3 << 22;
inline constexpr std::int64_t most_overlapping_light_numbers = 1 << 24;

struct Launch {
  const char* doing;
  cudaStream_t stream;
  dim3 blocks;
  dim3 threads;
  int shared_bytes = 0;
  bool overlaps = false;

  /// Lets the kernel start while the one ahead of it in the stream is ending, on cards that can
  /// (programmatic dependent launch). The kernel must call `await_earlier_kernels`. It then keeps
  /// the other's division of memory between L1 cache and shared memory, which can cost more than
  /// the microseconds gained. So it applies only where the kernel moves few `numbers`.
  [[nodiscard]] Launch overlapping(const Hardware& hardware, std::int64_t numbers,
                                   std::int64_t most = most_overlapping_numbers) const {
    Launch result = *this;
    result.overlaps = hardware.overlaps_launches && numbers <= most;
    return result;
  }

  template <typename... Parameters, typename... Arguments>
  void operator()(void (*kernel)(Parameters...), const Arguments&... arguments) const {
    cudaLaunchAttribute early_start{};
    early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early_start.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = configure(overlaps ? &early_start : nullptr);
    check(cudaLaunchKernelEx(&config, kernel, arguments...), doing);
  }

  /// For a kernel whose blocks wait for each other, and that works with any number of them. They
  /// must all be on the card at once, and a process that has only a share of it has room for fewer.
  template <typename... Parameters, typename... Arguments>
  void cooperatively(void (*kernel)(Parameters...), const Arguments&... arguments) const {
    cudaLaunchAttribute together{};
    together.id = cudaLaunchAttributeCooperative;
    together.val.cooperative = 1;
    cudaLaunchConfig_t config = configure(&together);
    for (;; config.gridDim.x /= 2) {
      const cudaError_t status = cudaLaunchKernelEx(&config, kernel, arguments...);
      if (status != cudaErrorCooperativeLaunchTooLarge) return check(status, doing);
      cudaGetLastError();
    }
  }

 private:
  [[nodiscard]] cudaLaunchConfig_t configure(cudaLaunchAttribute* attribute) const {
    return {blocks, threads,   static_cast<std::size_t>(shared_bytes),
            stream, attribute, attribute == nullptr ? 0U : 1U};
  }
};

/// Comes before a launch with more than 48 KiB of `shared_bytes`.
template <typename Kernel>
void allow_shared_bytes(Kernel kernel, int bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "granting shared memory");
}

/// The `shared_bytes` of the launch.
template <typename Element>
__device__ __forceinline__ Element* dynamic_shared_memory() {
  extern __shared__ uint4 shared_memory[];
  return reinterpret_cast<Element*>(shared_memory);
}

/// The same number, which then stays in a register. Left alone, the compiler derives a thread's
/// index or an address in shared memory anew at each use. The whole warp calls it.
template <typename Integer>
__device__ __forceinline__ Integer kept(Integer number) {
  return __shfl_sync(whole_warp, number, static_cast<int>(threadIdx.x));
}
template <typename Element>
__device__ __forceinline__ Element* kept_shared(Element* address) {
  return static_cast<Element*>(
      __cvta_shared_to_generic(kept(static_cast<unsigned>(__cvta_generic_to_shared(address)))));
}

/// Comes before a kernel touches memory that earlier kernels may use. It lets the next one start.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

inline constexpr int plain_block = 256;

/// One thread for each of `count` things, of which there is at least one. See `thread_index`.
inline Launch launch_over(const char* doing, cudaStream_t stream, std::int64_t count) {
  return {doing, stream, static_cast<unsigned>(divide_up<std::int64_t>(count, plain_block)),
          plain_block};
}

__device__ __forceinline__ std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * plain_block + threadIdx.x;
}

/// Where each thread takes `Turns` things, so that it can wait for their memory together.
template <int Turns>
__device__ __forceinline__ std::int64_t index_in_turn(int turn, unsigned block = blockIdx.x) {
  return (std::int64_t{block} * Turns + turn) * plain_block + threadIdx.x;
}

/// Calls `launch(first, rows)` until `count` rows of blocks are covered.
template <typename Function>
void in_block_rows(std::int64_t count, Function launch) {
  for (std::int64_t first = 0; first < count; first += max_block_rows) {
    launch(first, static_cast<unsigned>(std::min(max_block_rows, count - first)));
  }
}

}  // namespace nufft::cuda
