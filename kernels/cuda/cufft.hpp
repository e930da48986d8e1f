#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/sizes.hpp"
#include "cuda/contexts.hpp"

namespace nufft::cuda {

/// Loads cuFFT at first use, so that programs start without it. Empty, or why that failed.
const std::string& cufft_obstacle();
/// Empty where it is absent.
std::string cufft_version();

/// Small plans are kept after their use. This destroys those of the current GPU.
void destroy_kept_fft_plans();

/// A batch of in-place complex transforms, on the device that is current.
class FftPlan {
 public:
  struct Layout {
    Shape sizes;
    std::int64_t stride = 1;    ///< Between the elements of the last axis.
    std::int64_t distance = 0;  ///< Between transforms.
    std::int64_t count = 1;
    bool operator==(const Layout&) const = default;
  };

  FftPlan(Layout layout, bool is_double);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  [[nodiscard]] std::int64_t scratch_bytes() const { return made_.scratch_bytes; }
  void run(void* data, int sign, std::byte* scratch, cudaStream_t stream) const;

  /// A plan of cuFFT's, and what it is for.
  struct Made {
    Layout layout;
    bool is_double = false;
    ContextName context = 0;
    int handle = 0;
    std::int64_t scratch_bytes = 0;
  };

 private:
  Made made_;
};

}  // namespace nufft::cuda
