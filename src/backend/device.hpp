#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "nufft/options.hpp"
#include "plan/hardware.hpp"

namespace nufft {

/// A place to compute: the host with its threads, or one GPU with one stream. Work on a GPU is
/// queued in order on that stream, and no call changes the caller's current device.
class Device {
 public:
  explicit Device(const Hardware& hardware) : hardware_(hardware) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const Hardware& hardware() const { return hardware_; }
  [[nodiscard]] bool is_gpu() const { return hardware_.is_gpu; }
  [[nodiscard]] virtual std::string name() const = 0;
  /// Of a GPU, as `Compute::device` counts them.
  [[nodiscard]] virtual int number() const { return 0; }
  /// What could still be allocated, container limits respected.
  [[nodiscard]] virtual std::int64_t free_bytes() const = 0;
  /// Whether this device's kernels can use the pointer. Throws for memory of another GPU.
  [[nodiscard]] virtual bool can_address(const void* pointer) const = 0;

  /// Aligned to 256 bytes, and not initialised. Throws a ResourceError. Use it through Buffer.
  virtual void* allocate(std::int64_t bytes) = 0;
  virtual void release(void* pointer) noexcept = 0;
  /// Host memory whose copies to and from this device overlap other work: pinned, for a GPU.
  virtual void* allocate_staging(std::int64_t bytes) = 0;
  virtual void release_staging(void* pointer) noexcept = 0;

  /// Between any of host and device memory. Wait before the host touches either array.
  virtual void copy(void* to, const void* from, std::int64_t bytes) = 0;
  virtual void zero(void* pointer, std::int64_t bytes) = 0;
  virtual void wait() = 0;
  /// Seconds that the work queued by `work` takes on this device (by events, on a GPU).
  virtual double time(const std::function<void()>& work) = 0;

  /// After a DeviceError: whether all further work on this device will fail too, as it does once a
  /// kernel has faulted, until the process ends. It waits for the queued work.
  [[nodiscard]] virtual bool is_lost() const { return false; }

  /// Whether memory from `allocate` existed while work was captured in a CUDA graph. Releasing it
  /// takes effect only when the device ends, since the graph may still run.
  [[nodiscard]] virtual bool is_in_graph(const void* /*pointer*/) const { return false; }

  /// Bytes in this device's Buffers now, and the most that there have been.
  [[nodiscard]] std::int64_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] std::int64_t peak_bytes() const { return peak_bytes_; }
  void account(std::int64_t change) {
    held_bytes_ += change;
    if (held_bytes_ > peak_bytes_) peak_bytes_ = held_bytes_;
  }

 private:
  Hardware hardware_;
  std::int64_t held_bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
};

struct GpuInfo {
  std::string name;
  int compute_capability = 0;
  std::int64_t memory_bytes = 0;
};

struct GpuSurvey {
  std::vector<GpuInfo> gpus;
  std::string obstacle;  ///< Why no GPU is usable; empty when one is.
  std::string driver_version, runtime_version, cufft_version;  ///< Empty where absent.
};

/// Looks once, opens no context, and never throws.
const GpuSurvey& survey_gpus();

/// Why this GPU cannot be used, such as its age or a driver that cannot load the kernels; empty if
/// it can. Opens a context on that GPU alone, and throws a DeviceError if it is only busy.
std::string gpu_obstacle(int number);

/// What a caller within the project may ask of a GPU beyond `Compute`.
struct GpuSettings {
  bool own_stream = false;  ///< A new non-blocking stream, in place of `Compute::stream`.
  bool portable = false;    ///< Only the kernels that every card has.
};

/// The device that `compute` names. Throws a DeviceError, with the reason, for a GPU that is asked
/// for and absent. In place of an unusable GPU 0, `Backend::automatic` takes the first usable one,
/// or else the CPU.
std::unique_ptr<Device> open_device(const Compute& compute, const GpuSettings& settings = {});

namespace cpu {
/// With `prefers_fftw`, our own FFT serves only where the build or the environment says so.
std::unique_ptr<Device> open_device(const Compute& compute, bool prefers_fftw = false);
/// Such as "FFTW 3.3.10, Highway 1.0.3 (AVX3)".
std::string library_versions(bool prefers_fftw = false);
}  // namespace cpu

namespace cuda {
std::unique_ptr<Device> open_device(const Compute& compute, const GpuSettings& settings);
GpuSurvey survey_gpus();
std::string gpu_obstacle(int number);
/// Frees the memory and FFT plans that are kept on any GPU.
void empty_caches();
}  // namespace cuda

}  // namespace nufft
