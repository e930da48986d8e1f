#pragma once

#include <cstdint>

namespace nufft {

inline constexpr int max_threads = 1024;

/// With `either`, each grid gets the one that is faster for it.
enum class CpuFft { fftw, own, either };

/// What planning and tuning need to know of a device. Plain data, so that both run without it.
struct Hardware {
  bool is_gpu = false;
  CpuFft cpu_fft = CpuFft::fftw;
  int threads = 1;             ///< Of the host.
  int vector_bytes = 32;       ///< Of the host's SIMD registers.
  int compute_capability = 0;  ///< 90 for sm_90.
  int multiprocessors = 0;
  bool fast_double = true;
  bool double_tensor_cores = false;  ///< Else the portable kernels run.
  bool overlaps_launches = false;    ///< A kernel may start before the one ahead of it has ended.
  std::int64_t cache_bytes = 0;      ///< A GPU's L2.
  int shared_bytes = 48 << 10;       ///< The most shared memory that one block of a GPU may have.
  bool deterministic = false;        ///< Results must repeat bit for bit.

  bool operator==(const Hardware&) const = default;
};

}  // namespace nufft
