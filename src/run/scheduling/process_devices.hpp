#pragma once

#include <string>
#include <vector>

#include "run/scheduling/device_worker.hpp"
#include "run/scheduling/ranks.hpp"
#include "run/scheduling/scheduler.hpp"

namespace nufft::run {

/// The devices of this process, a worker for each, and their place among all the workers that share
/// one result.
struct ProcessDevices {
  /// Opens this rank's share of the `listed` GPUs, which may be none. Throws a DeviceError for one
  /// that is absent.
  ProcessDevices(Compute compute, const std::vector<int>& listed, const Ranks& world);

  /// From here on, all these ranks work on every result together. They must all call it.
  void share_with(const Ranks& world);
  /// Splits into one group per device, so that each device can take a file of its own.
  std::vector<ProcessDevices> split();
  /// Throws a DeviceError if a GPU has failed for good, as it does once a kernel has faulted.
  void require_working() const;

  Ranks ranks;
  std::vector<DeviceWorker> workers;
  Budget budget;
  std::vector<int> worker_ranks;  ///< The rank of each of the `budget.all_workers`.
  int first_worker = 0;           ///< Of this rank, among those.

  std::string backend;       ///< "gpu", "cpu" or "direct".
  std::string description;   ///< Such as "gpu, NVIDIA H100, device 0", with the reason for it.
  std::string gpu_obstacle;  ///< Why the backend "auto" found no GPU.

 private:
  ProcessDevices(const ProcessDevices& whole, DeviceWorker worker);
};

}  // namespace nufft::run
