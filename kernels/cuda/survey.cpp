// Finds the machine's GPUs, and which of them can run this build.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

#include "cuda/cufft.hpp"
#include "cuda/device.hpp"
#include "nufft/errors.hpp"

namespace nufft::cuda {
namespace {

constexpr int oldest_capability = 75;
/// The first generation whose tensor cores take double precision and TF32.
constexpr int oldest_tensor_capability = 80;
/// The first whose code can wait for an earlier kernel by itself.
constexpr int oldest_overlapping_capability = 90;

std::string version_text_of(int version) {
  return version == 0 ? "" : fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int attribute(cudaDeviceAttr which, int number) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, number), "reading its properties");
  return value;
}

/// What only loading the kernels on a card can tell.
struct Trial {
  std::string obstacle;
  int compiled_capability = 0;
  Hardware hardware;
};

bool is_unloadable(cudaError_t status) {
  return status == cudaErrorUnsupportedPtxVersion || status == cudaErrorNoKernelImageForDevice ||
         status == cudaErrorInvalidPtx || status == cudaErrorInvalidKernelImage ||
         status == cudaErrorJitCompilerNotFound || status == cudaErrorJitCompilationDisabled;
}

Trial try_card(int number) {
  const GpuInfo& card = nufft::survey_gpus().gpus[number];
  if (card.compute_capability < oldest_capability) {
    return {.obstacle = fmt::format("GPU {} ({}) is sm_{}, and the oldest that works is sm_{}",
                                    number, card.name, card.compute_capability, oldest_capability),
            .hardware = {}};
  }
  const CurrentGpu current(number);
  Trial trial;
  const cudaError_t status = load_kernels(trial.compiled_capability);
  if (is_unloadable(status)) {
    cudaGetLastError();
    trial.obstacle = fmt::format(
        "GPU {} ({}) cannot load this build's kernels ({}); build with "
        "-DCMAKE_CUDA_ARCHITECTURES={}, or update the driver",
        number, card.name, cudaGetErrorString(status), card.compute_capability);
    return trial;
  }
  check(status, "loading the kernels");
  const bool fast_double = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, number) <= 4;
  trial.hardware = {
      .is_gpu = true,
      .compute_capability = card.compute_capability,
      .multiprocessors = attribute(cudaDevAttrMultiProcessorCount, number),
      .fast_double = fast_double,
      .double_tensor_cores = fast_double && trial.compiled_capability >= oldest_tensor_capability,
      .overlaps_launches = trial.compiled_capability >= oldest_overlapping_capability,
      .cache_bytes = attribute(cudaDevAttrL2CacheSize, number),
      .shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, number)};
  return trial;
}

/// Each card is tried once, since that takes longer than a small transform. A card that is only
/// busy throws, and is tried again the next time.
const Trial& trial_of(int number) {
  static std::mutex mutex;
  static auto* const known = new std::map<int, Trial>;
  const std::scoped_lock lock(mutex);
  if (!known->contains(number)) known->emplace(number, try_card(number));
  return known->at(number);
}

}  // namespace

std::string gpu_obstacle(int number) { return trial_of(number).obstacle; }

Hardware hardware_of(int number) {
  const Trial& trial = trial_of(number);
  Hardware hardware = trial.hardware;
  const char* const setting = std::getenv("NUFFT_GPU_KERNELS");
  const std::string_view kernels = setting == nullptr ? "" : setting;
  if (kernels.empty()) return hardware;
  if (kernels != "portable" && kernels != "tensor") {
    throw InputError(fmt::format(
        R"(NUFFT_GPU_KERNELS is "{}"; give "portable" or "tensor", or unset it)", kernels));
  }
  hardware.double_tensor_cores = kernels == "tensor";
  if (hardware.double_tensor_cores && trial.compiled_capability < oldest_tensor_capability) {
    throw DeviceError(fmt::format(
        R"(NUFFT_GPU_KERNELS is "tensor", which needs code for sm_{} or later, but GPU {} runs )"
        "this build's code for sm_{}",
        oldest_tensor_capability, number, trial.compiled_capability));
  }
  return hardware;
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
  for (int number = 0; number < count; ++number) {
    cudaDeviceProp properties{};
    cudaGetDeviceProperties(&properties, number);
    survey.gpus.push_back({properties.name, 10 * properties.major + properties.minor,
                           static_cast<std::int64_t>(properties.totalGlobalMem)});
    recent = recent || survey.gpus.back().compute_capability >= oldest_capability;
  }
  survey.cufft_version = cufft_version();
  survey.obstacle =
      recent ? cufft_obstacle() : fmt::format("every card is older than sm_{}", oldest_capability);
  return survey;
}

}  // namespace nufft::cuda
