#include <H5public.h>
#include <fmt/format.h>

#include "check/check.hpp"
#include "run/scheduling/process_devices.hpp"

namespace nufft::check {

Devices::Devices(const Compute& compute, const std::vector<int>& listed, bool require_gpu) {
  const bool may_use_gpu = compute.backend == Backend::automatic || compute.backend == Backend::gpu;
  Compute choice = compute;
  if (require_gpu && !may_use_gpu) choice.backend = Backend::automatic;
  const run::StopFlag never{false};
  run::ProcessDevices devices(choice, listed, run::Ranks(never));
  budget_ = devices.budget;
  budget_.direct = compute.backend == Backend::direct;
  if (budget_.hardware.is_gpu) {
    gpu_ = std::move(devices.workers.front().device);
  } else if (require_gpu) {
    throw DeviceError("a GPU is required, and none is usable: " + devices.gpu_obstacle);
  } else {
    gpu_obstacle_ =
        may_use_gpu ? devices.gpu_obstacle : fmt::format("the backend is \"{}\"", devices.backend);
  }
  choice.backend = Backend::cpu;
  // Against a GPU the CPU is the reference, so it takes an FFT that others have written.
  cpu_ = cpu::open_device(choice, gpu_ != nullptr);
}

Machine Devices::machine() const {
  Machine machine{{"nufft", version_text},
                  {"CPU", cpu_->name()},
                  {"CPU libraries", cpu::library_versions(gpu_ != nullptr)}};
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
