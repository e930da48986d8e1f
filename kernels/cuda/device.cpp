// One GPU with one stream: its memory, its copies, and the order of its work.

#include "cuda/device.hpp"

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/stream.hpp"
#include "core/sizes.hpp"
#include "cuda/contexts.hpp"
#include "cuda/cufft.hpp"
#include "cuda/event.hpp"
#include "cuda/pinned_copy.hpp"
#include "cuda/spare_memory.hpp"
#include "nufft/errors.hpp"

namespace nufft::cuda {
namespace {

/// Spare blocks take at most one part in this many of a card's memory.
constexpr int spare_share = 32;

/// Until then nothing is kept, and emptying the caches need not start the driver.
std::atomic<bool> has_opened_gpu = false;

bool is_capturing(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy) return false;
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "looking up a stream");
  return status != cudaStreamCaptureStatusNone;
}

/// For clean-up, which has nobody to report to. A GPU that fails here has lost its memory anyway.
template <typename Work>
void ignoring_failure(int number, Work work) noexcept {
  try {
    const CurrentGpu current(number);
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

class Gpu final : public Device {
 public:
  Gpu(const Hardware& hardware, const Compute& compute, bool own_stream)
      : Device(hardware),
        number_(compute.device),
        stream_(static_cast<cudaStream_t>(compute.stream)),
        own_stream_(own_stream),
        threads_(compute.threads),
        // The program and a caller with a limit count on freed memory going back to the card.
        most_spare_bytes_(own_stream || compute.memory_limit > 0
                              ? 0
                              : nufft::survey_gpus().gpus[number_].memory_bytes / spare_share) {
    if (!own_stream) return;
    const CurrentGpu current(number_);
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() override {
    if (!own_stream_ && !was_captured_) return;
    ignoring_failure(number_, [&] {
      if (was_captured_) cudaDeviceSynchronize();
      for (const auto& [pointer, allocation] : allocations_) cudaFree(pointer);
      shares_in_graphs_.clear();
      if (own_stream_) cudaStreamDestroy(stream_);
    });
  }

  [[nodiscard]] std::string name() const override {
    return nufft::survey_gpus().gpus[number_].name;
  }
  [[nodiscard]] int number() const override { return number_; }

  [[nodiscard]] std::int64_t free_bytes() const override {
    const CurrentGpu current(number_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading its free memory");
    return static_cast<std::int64_t>(free) + spare_bytes();
  }

  [[nodiscard]] bool can_address(const void* pointer) const override {
    const CurrentGpu current(number_);
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, pointer), "looking up an array");
    if (attributes.type == cudaMemoryTypeDevice && attributes.device != number_) {
      throw InputError(fmt::format("an array is on GPU {}, but the plan is on GPU {}",
                                   attributes.device, number_));
    }
    return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
  }

  void* allocate(std::int64_t bytes) override {
    const CurrentGpu current(number_);
    Block block = most_spare_bytes_ > 0 ? take_spare_block(bytes) : Block{};
    if (block.pointer == nullptr) block = {allocate_anew(bytes), bytes};
    const std::scoped_lock lock(mutex_);
    allocations_[block.pointer] = {.bytes = block.bytes};
    return block.pointer;
  }

  void release(void* pointer) noexcept override {
    ignoring_failure(number_, [&] {
      const std::scoped_lock lock(mutex_);
      const Allocation allocation = allocations_.at(pointer);
      if (allocation.in_graph) return;
      allocations_.erase(pointer);
      // Freeing waits for the whole GPU, and so must keeping: the caller's stream may be gone.
      if (allocation.bytes <= most_spare_bytes_ && cudaDeviceSynchronize() == cudaSuccess) {
        keep_spare_block({pointer, allocation.bytes}, most_spare_bytes_);
      } else {
        cudaFree(pointer);
      }
    });
  }

  void* allocate_staging(std::int64_t bytes) override {
    const CurrentGpu current(number_);
    void* pointer = nullptr;
    check(cudaHostAlloc(&pointer, bytes, cudaHostAllocPortable), "pinning host memory");
    return pointer;
  }
  void release_staging(void* pointer) noexcept override {
    ignoring_failure(number_, [&] { cudaFreeHost(pointer); });
  }

  void copy(void* to, const void* from, std::int64_t bytes) override {
    if (bytes == 0) return;
    const DeviceScope scope(*this);
    if (copy_through_pinned_memory(to, from, bytes, threads_, stream_)) return;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copying");
  }
  void zero(void* pointer, std::int64_t bytes) override {
    if (bytes == 0) return;
    const DeviceScope scope(*this);
    check(cudaMemsetAsync(pointer, 0, bytes, stream_), "clearing memory");
  }
  void wait() override {
    const DeviceScope scope(*this);
    check(cudaStreamSynchronize(stream_), "computing");
  }

  double time(const std::function<void()>& work) override {
    const DeviceScope scope(*this);
    const Event start;
    const Event stop;
    check(cudaEventRecord(start.get(), stream_), "timing");
    work();
    check(cudaEventRecord(stop.get(), stream_), "timing");
    check(cudaEventSynchronize(stop.get()), "computing");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "timing");
    return milliseconds * 1e-3;
  }

  /// A fault in a kernel makes every later call fail, where any other failure is reported once.
  [[nodiscard]] bool is_lost() const override {
    bool lost = true;
    ignoring_failure(number_, [&] {
      cudaStreamSynchronize(stream_);
      lost = cudaStreamSynchronize(stream_) != cudaSuccess;
      cudaGetLastError();
    });
    return lost;
  }

  [[nodiscard]] bool is_in_graph(const void* pointer) const override {
    if (!was_captured_) return false;
    const std::scoped_lock lock(mutex_);
    const auto found = allocations_.find(const_cast<void*>(pointer));
    return found != allocations_.end() && found->second.in_graph;
  }

  void retire(std::shared_ptr<const void> share) noexcept {
    ignoring_failure(number_, [&] {
      const std::scoped_lock lock(mutex_);
      if (was_captured_) shares_in_graphs_.push_back(share);
      share.reset();
    });
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  void set_stream(cudaStream_t next) {
    if (next == stream_) return;
    const CurrentGpu current(number_);
    begin_work();
    // An event cannot cross the edge of a capture.
    if (!is_capturing(next) && !is_capturing(stream_)) {
      const Event queued;
      check(cudaEventRecord(queued.get(), stream_), "changing its stream");
      check(cudaStreamWaitEvent(next, queued.get()), "changing its stream");
    }
    stream_ = next;
    end_work();
  }

  /// A graph holds the addresses that its work was captured with, so all memory that exists during
  /// a capture stays until the device ends.
  ///
  /// `cudaStreamPerThread` names another stream in each thread, so a thread that takes the plan
  /// over first waits for the work of the one before.
  void begin_work() const {
    if (!own_stream_ && is_capturing(stream_)) {
      const std::scoped_lock lock(mutex_);
      was_captured_ = true;
      for (auto& [pointer, allocation] : allocations_) allocation.in_graph = true;
    } else if (stream_ == cudaStreamPerThread && last_work_) {
      check(cudaStreamWaitEvent(stream_, last_work_->get()), "changing its thread");
    }
  }
  void end_work() const noexcept {
    if (stream_ != cudaStreamPerThread) return;
    ignoring_failure(number_, [&] {
      if (is_capturing(stream_)) return;
      if (!last_work_) last_work_.emplace();
      cudaEventRecord(last_work_->get(), stream_);
    });
  }

 private:
  struct Allocation {
    std::int64_t bytes = 0;
    bool in_graph = false;
  };

  [[nodiscard]] void* allocate_anew(std::int64_t bytes) const {
    void* pointer = nullptr;
    cudaError_t status = cudaMalloc(&pointer, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      free_spare_blocks();
      status = cudaMalloc(&pointer, bytes);
    }
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw ResourceError(fmt::format("the GPU has no room for {} ({} bytes); {} is free",
                                      format_bytes(static_cast<double>(bytes)), bytes,
                                      format_bytes(static_cast<double>(free_bytes()))));
    }
    check(status, "allocating memory");
    return pointer;
  }

  int number_;
  cudaStream_t stream_;
  bool own_stream_;
  int threads_;
  std::int64_t most_spare_bytes_;

  mutable std::mutex mutex_;
  mutable std::map<void*, Allocation> allocations_;
  mutable std::atomic<bool> was_captured_ = false;
  std::vector<std::shared_ptr<const void>> shares_in_graphs_;
  mutable std::optional<Event> last_work_;
};

const Gpu& as_gpu(const Device& device) { return static_cast<const Gpu&>(device); }

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  const std::string message =
      fmt::format("the GPU failed while {}: {}", doing, cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw ResourceError(message);
  throw DeviceError(message);
}

CurrentGpu::CurrentGpu(int number) {
  int current = number;
  check(cudaGetDevice(&current), "looking up the current device");
  if (current == number) return;
  // A thread that has chosen no GPU reports GPU 0, and going back there would open a context on it.
  const bool can_go_back = has_context(current);
  entered_ = !can_go_back && enter_context(number);
  if (entered_) return;
  const cudaError_t status = cudaSetDevice(number);
  if (status != cudaSuccess) check(status, fmt::format("opening GPU {}", number).c_str());
  if (can_go_back) previous_ = current;
}

CurrentGpu::~CurrentGpu() {
  if (entered_) leave_context();
  if (previous_ >= 0) cudaSetDevice(previous_);
}

DeviceScope::DeviceScope(const Device& device)
    : device_(device), current_(device.number()), stream_(as_gpu(device).stream()) {
  as_gpu(device).begin_work();
}

DeviceScope::~DeviceScope() { as_gpu(device_).end_work(); }

void retire(Device& device, std::shared_ptr<const void> share) noexcept {
  static_cast<Gpu&>(device).retire(std::move(share));
}

void set_stream(Device& device, void* stream) {
  static_cast<Gpu&>(device).set_stream(static_cast<cudaStream_t>(stream));
}

void empty_caches() {
  if (!has_opened_gpu) return;
  for (int number = 0; number < std::ssize(nufft::survey_gpus().gpus); ++number) {
    if (!has_context(number)) continue;
    const CurrentGpu current(number);
    destroy_kept_fft_plans();
    free_spare_blocks();
    free_pinned_buffer();
  }
}

std::unique_ptr<Device> open_device(const Compute& compute, const GpuSettings& settings) {
  has_opened_gpu = true;
  Hardware hardware = hardware_of(compute.device);
  hardware.double_tensor_cores = hardware.double_tensor_cores && !settings.portable;
  hardware.deterministic = compute.deterministic;
  return std::make_unique<Gpu>(hardware, compute, settings.own_stream);
}

}  // namespace nufft::cuda
