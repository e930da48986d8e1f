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

std::unique_ptr<Device> open_device(const Compute& compute, const GpuSettings& settings) {
  if (compute.threads < 0) {
    throw InputError(fmt::format("threads is {}; give 0 for all cores, or more", compute.threads));
  }
  if (compute.backend == Backend::cpu || compute.backend == Backend::direct) {
    return cpu::open_device(compute);
  }
  const GpuSurvey& survey = survey_gpus();
  if constexpr (built_with_cuda) {
    if (survey.obstacle.empty()) return cuda::open_device(compute, settings);
  }
  if (compute.backend == Backend::gpu) {
    throw DeviceError(fmt::format("no GPU is usable: {}; choose the backend \"cpu\" or \"auto\"",
                                  survey.obstacle));
  }
  return cpu::open_device(compute);
}

}  // namespace nufft
