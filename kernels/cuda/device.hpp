#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "backend/device.hpp"

namespace nufft::cuda {

/// Throws a ResourceError for lack of memory and a DeviceError for any other failure.
void check(cudaError_t status, const char* doing);

/// Loads a kernel on the current GPU, and tells which architecture its code was compiled for: 75 on
/// any card that was given only sm_75's PTX.
cudaError_t load_kernels(int& compiled_capability);

/// Makes a GPU current until the end of the scope. Throws a DeviceError where it cannot be used.
class CurrentGpu {
 public:
  explicit CurrentGpu(int number);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

 private:
  int previous_ = -1;     ///< The GPU to go back to through the runtime, if any.
  bool entered_ = false;  ///< Through `enter_context`.
};

/// Makes a GPU from `cuda::open_device` current until the end of the scope, and gives its stream.
/// All work for a device is queued within such a scope.
class DeviceScope {
 public:
  explicit DeviceScope(const Device& device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

 private:
  const Device& device_;
  CurrentGpu current_;
  cudaStream_t stream_;
};

/// Drops a share of something on the GPU once the device's queued work no longer needs it. If a
/// CUDA graph may, the share lasts as long as the device.
void retire(Device& device, std::shared_ptr<const void> share) noexcept;

/// What planning needs to know of a GPU that `gpu_obstacle` has passed.
Hardware hardware_of(int number);

}  // namespace nufft::cuda
