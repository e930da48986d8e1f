#pragma once

#include <cuda_runtime_api.h>

#include "backend/device.hpp"

namespace nufft::cuda {

/// Throws a ResourceError for lack of memory and a DeviceError for any other failure.
void check(cudaError_t status, const char* doing);
/// Call after every launch: a failed one must never pass for a result.
inline void check_launch(const char* doing) { check(cudaGetLastError(), doing); }

/// The architecture whose code the current device runs: 75 on any card given only sm_75's PTX.
int compiled_capability();

/// Makes a GPU from `cuda::open_device` current until the end of the scope, and gives its stream.
class DeviceScope {
 public:
  explicit DeviceScope(const Device& device);
  DeviceScope(int ordinal, cudaStream_t stream) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

 private:
  int previous_ = -1;  ///< The device to restore, if it is another.
  cudaStream_t stream_;
};

}  // namespace nufft::cuda
