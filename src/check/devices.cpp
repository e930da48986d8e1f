#include <H5public.h>
#include <fmt/format.h>

#include "check/check.hpp"

namespace nufft::check {

Devices::Devices(const Compute& compute, bool require_gpu) {
  Compute choice = compute;
  choice.backend = Backend::cpu;
  cpu_ = open_device(choice);
  if (!require_gpu && compute.backend != Backend::gpu) {
    gpu_obstacle_ = compute.backend == Backend::automatic
                        ? survey_gpus().obstacle
                        : fmt::format("the backend is \"{}\"",
                                      compute.backend == Backend::cpu ? "cpu" : "direct");
    if (!gpu_obstacle_.empty()) return;
  }
  if (require_gpu && !survey_gpus().obstacle.empty()) {
    throw DeviceError("a GPU is required, and none is usable: " + survey_gpus().obstacle);
  }
  choice.backend = Backend::gpu;
  gpu_ = open_device(choice);
}

Machine Devices::machine() const {
  Machine machine{
      {"nufft", version_text}, {"CPU", cpu_->name()}, {"CPU libraries", cpu::library_versions()}};
  if (gpu_) {
    const GpuSurvey& survey = survey_gpus();
    machine.emplace_back("GPU", gpu_->name());
    machine.emplace_back("GPU libraries",
                         fmt::format("CUDA driver {}, runtime {}, cuFFT {}", survey.driver_version,
                                     survey.runtime_version, survey.cufft_version));
  }
  machine.emplace_back("HDF5",
                       fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE));
  return machine;
}

}  // namespace nufft::check
