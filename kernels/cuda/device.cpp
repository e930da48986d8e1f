#include "cuda/device.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "backend/stream.hpp"
#include "core/sizes.hpp"
#include "cuda/cufft.hpp"
#include "nufft/errors.hpp"

namespace nufft::cuda {
namespace {

constexpr int oldest_capability = 75;

int attribute(cudaDeviceAttr which, int ordinal) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, ordinal), "reading its properties");
  return value;
}

/// Read once, since some of it takes longer to ask than a small transform does to run.
Hardware hardware_of(int ordinal, int capability) {
  static std::mutex mutex;
  static std::map<int, Hardware> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(ordinal)) {
    const DeviceScope scope(ordinal, nullptr);
    known.emplace(ordinal,
                  Hardware{.is_gpu = true,
                           .compute_capability = capability,
                           .multiprocessors = attribute(cudaDevAttrMultiProcessorCount, ordinal),
                           .fast_double =
                               attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, ordinal) <= 4,
                           .double_tensor_cores = capability == 90 && compiled_capability() >= 90,
                           .cache_bytes = attribute(cudaDevAttrL2CacheSize, ordinal)});
  }
  return known.at(ordinal);
}

std::string version_text_of(int version) {
  return version == 0 ? "" : fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

class Event {
 public:
  Event() { check(cudaEventCreate(&event_), "creating an event"); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(event_); }
  [[nodiscard]] cudaEvent_t get() const { return event_; }

 private:
  cudaEvent_t event_{};
};

class Gpu final : public Device {
 public:
  Gpu(const Hardware& hardware, const Compute& compute, bool own_stream)
      : Device(hardware),
        ordinal(compute.device),
        stream(static_cast<cudaStream_t>(compute.stream)),
        own_stream_(own_stream) {
    if (!own_stream) return;
    const DeviceScope scope(*this);
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() override {
    if (own_stream_) cudaStreamDestroy(stream);
  }

  [[nodiscard]] std::string name() const override {
    return nufft::survey_gpus().gpus[ordinal].name;
  }

  [[nodiscard]] std::int64_t free_bytes() const override {
    const DeviceScope scope(*this);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "reading its free memory");
    return static_cast<std::int64_t>(free);
  }

  [[nodiscard]] bool can_address(const void* pointer) const override {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, pointer), "looking up an array");
    if (attributes.type == cudaMemoryTypeDevice && attributes.device != ordinal) {
      throw InputError(fmt::format("an array is on GPU {}, but the plan is on GPU {}",
                                   attributes.device, ordinal));
    }
    return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
  }

  void* allocate(std::int64_t bytes) override {
    const DeviceScope scope(*this);
    void* pointer = nullptr;
    const cudaError_t status = cudaMalloc(&pointer, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw ResourceError(fmt::format("the GPU has no room for {} ({} bytes); {} is free",
                                      format_bytes(static_cast<double>(bytes)), bytes,
                                      format_bytes(static_cast<double>(free_bytes()))));
    }
    check(status, "allocating memory");
    return pointer;
  }
  void release(void* pointer) noexcept override {
    const DeviceScope scope(*this);
    cudaFree(pointer);
  }

  void* allocate_staging(std::int64_t bytes) override {
    const DeviceScope scope(*this);
    void* pointer = nullptr;
    check(cudaHostAlloc(&pointer, bytes, cudaHostAllocPortable), "pinning host memory");
    return pointer;
  }
  void release_staging(void* pointer) noexcept override {
    const DeviceScope scope(*this);
    cudaFreeHost(pointer);
  }

  void copy(void* to, const void* from, std::int64_t bytes) override {
    if (bytes == 0) return;
    const DeviceScope scope(*this);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
  }
  void zero(void* pointer, std::int64_t bytes) override {
    if (bytes == 0) return;
    const DeviceScope scope(*this);
    check(cudaMemsetAsync(pointer, 0, bytes, stream), "clearing memory");
  }
  void wait() override {
    const DeviceScope scope(*this);
    check(cudaStreamSynchronize(stream), "computing");
  }

  double time(const std::function<void()>& work) override {
    const DeviceScope scope(*this);
    const Event start;
    const Event stop;
    check(cudaEventRecord(start.get(), stream), "timing");
    work();
    check(cudaEventRecord(stop.get(), stream), "timing");
    check(cudaEventSynchronize(stop.get()), "computing");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "timing");
    return milliseconds * 1e-3;
  }

  int ordinal;
  cudaStream_t stream;

 private:
  bool own_stream_;
};

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "looking up a stream");
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  const std::string message =
      fmt::format("the GPU failed while {}: {}", doing, cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw ResourceError(message);
  throw DeviceError(message);
}

DeviceScope::DeviceScope(const Device& device)
    : DeviceScope(static_cast<const Gpu&>(device).ordinal, static_cast<const Gpu&>(device).stream) {
}

// A failure here comes back from the first call within the scope.
DeviceScope::DeviceScope(int ordinal, cudaStream_t stream) noexcept : stream_(stream) {
  int current = ordinal;
  cudaGetDevice(&current);
  if (current == ordinal) return;
  previous_ = current;
  cudaSetDevice(ordinal);
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

void set_stream(Device& device, void* stream) {
  auto& gpu = static_cast<Gpu&>(device);
  auto* const next = static_cast<cudaStream_t>(stream);
  if (next == gpu.stream) return;
  const DeviceScope scope(gpu);
  // An event cannot cross the edge of a capture.
  if (!is_capturing(next) && !is_capturing(gpu.stream)) {
    const Event queued;
    check(cudaEventRecord(queued.get(), gpu.stream), "changing its stream");
    check(cudaStreamWaitEvent(next, queued.get()), "changing its stream");
  }
  gpu.stream = next;
}

GpuSurvey survey_gpus() {
  GpuSurvey survey;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  survey.driver_version = version_text_of(driver);
  survey.runtime_version = version_text_of(CUDART_VERSION);

  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    cudaGetLastError();
    survey.obstacle = driver == 0 ? "no NVIDIA driver is installed"
                      : status == cudaErrorInsufficientDriver
                          ? fmt::format("the driver supports CUDA {}, but this build needs {}",
                                        survey.driver_version, survey.runtime_version)
                          : fmt::format("the driver offers none ({})", cudaGetErrorString(status));
    return survey;
  }
  bool recent = false;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    cudaGetDeviceProperties(&properties, ordinal);
    survey.gpus.push_back({properties.name, 10 * properties.major + properties.minor,
                           static_cast<std::int64_t>(properties.totalGlobalMem)});
    recent = recent || survey.gpus.back().compute_capability >= oldest_capability;
  }
  survey.cufft_version = cufft_version();
  survey.obstacle =
      recent ? cufft_obstacle() : fmt::format("every card is older than sm_{}", oldest_capability);
  return survey;
}

std::unique_ptr<Device> open_device(const Compute& compute, const GpuSettings& settings) {
  const std::vector<GpuInfo>& gpus = nufft::survey_gpus().gpus;
  const int ordinal = compute.device;
  if (ordinal < 0 || ordinal >= std::ssize(gpus)) {
    throw DeviceError(fmt::format("there is no GPU {}; this machine has {}, numbered from 0",
                                  ordinal, gpus.size()));
  }
  const int capability = gpus[ordinal].compute_capability;
  if (capability < oldest_capability) {
    throw DeviceError(fmt::format("GPU {} ({}) is sm_{}, and the oldest that works is sm_{}",
                                  ordinal, gpus[ordinal].name, capability, oldest_capability));
  }
  Hardware hardware = hardware_of(ordinal, capability);
  hardware.double_tensor_cores = hardware.double_tensor_cores && !settings.portable;
  hardware.deterministic = compute.deterministic;
  return std::make_unique<Gpu>(hardware, compute, settings.own_stream);
}

}  // namespace nufft::cuda
