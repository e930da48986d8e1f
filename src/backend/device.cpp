#include "backend/device.hpp"

#include <fmt/format.h>

#include "core/build_info.hpp"
#include "nufft/errors.hpp"

namespace nufft {

const GpuSurvey& survey_gpus() {
  static const GpuSurvey survey = [] {
    GpuSurvey result;
    if constexpr (built_with_cuda) {
      result = cuda::survey_gpus();
    } else {
      result.obstacle = "this build has no CUDA backend";
    }
    return result;
  }();
  return survey;
}

std::string gpu_obstacle(int number) {
  const GpuSurvey& survey = survey_gpus();
  if (!survey.obstacle.empty()) return survey.obstacle;
  if (number < 0 || number >= std::ssize(survey.gpus)) {
    return fmt::format("there is no GPU {}; this machine has {}, numbered from 0", number,
                       survey.gpus.size());
  }
  if constexpr (built_with_cuda) return cuda::gpu_obstacle(number);
  return {};
}

std::unique_ptr<Device> open_device(const Compute& compute, const GpuSettings& settings) {
  if (compute.threads < 0) {
    throw InputError(fmt::format("threads is {}; give 0 for all cores, or more", compute.threads));
  }
  if (compute.backend == Backend::cpu || compute.backend == Backend::direct) {
    return cpu::open_device(compute);
  }
  const GpuSurvey& survey = survey_gpus();
  if constexpr (built_with_cuda) {
    if (survey.obstacle.empty()) {
      const std::string obstacle = gpu_obstacle(compute.device);
      if (obstacle.empty()) return cuda::open_device(compute, settings);
      const bool was_chosen =
          compute.backend == Backend::gpu || compute.device != 0 || compute.stream != nullptr;
      if (was_chosen) throw DeviceError(obstacle);
      for (Compute next = compute; ++next.device < std::ssize(survey.gpus);) {
        if (gpu_obstacle(next.device).empty()) return cuda::open_device(next, settings);
      }
    }
  }
  if (compute.backend == Backend::gpu) {
    throw DeviceError(fmt::format("no GPU is usable: {}; choose the backend \"cpu\" or \"auto\"",
                                  survey.obstacle));
  }
  return cpu::open_device(compute);
}

}  // namespace nufft
