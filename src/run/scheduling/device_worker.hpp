#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backend/buffer.hpp"
#include "run/scheduling/operator_runner.hpp"
#include "run/scheduling/schedule.hpp"

namespace nufft::run {

/// An array on the host and, for a GPU, its copy on the card. Each is allocated on first use.
class MirroredBuffer {
 public:
  explicit MirroredBuffer(Device& device, std::int64_t bytes)
      : device_(&device), bytes_(bytes), card_(device) {}

  /// Pinned, for a GPU.
  std::span<std::byte> host();
  std::byte* on_device();

 private:
  struct Release {
    Device* device;
    void operator()(std::byte* pointer) const { device->release_staging(pointer); }
  };
  Device* device_;
  std::int64_t bytes_;
  std::unique_ptr<std::byte, Release> host_;
  Buffer<std::byte> card_;
};

/// One GPU, or the CPU, with all that it keeps from one file of a batch to the next.
struct DeviceWorker {
  explicit DeviceWorker(const Compute& compute);
  /// Drops the runner and the buffers unless they suit this task and schedule too.
  void prepare_for(const Task& task, const Schedule& schedule);

  struct Buffers {
    MirroredBuffer values, result;
  };

  std::unique_ptr<Device> device;
  /// The same GPU with a stream each, so that copies both ways overlap the kernels. Null on the
  /// CPU.
  std::unique_ptr<Device> upload, download;
  std::vector<Buffers> buffers;  ///< One per slot.
  std::unique_ptr<OperatorRunner> runner;

 private:
  std::optional<Schedule> schedule_;
  std::int64_t value_bytes_ = 0, result_bytes_ = 0, item_multiple_ = 0;
};

}  // namespace nufft::run
