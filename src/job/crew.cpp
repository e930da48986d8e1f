#include "job/crew.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace nufft::job {
namespace {

/// Of the free memory, without `memory_limit`.
constexpr double default_share = 0.8;

/// The ranks of a host take the listed GPUs in turn; or, with none listed, one each.
std::vector<int> devices_of(const Job& job, int gpus, int local_rank, int local_size) {
  if (job.devices.empty()) return {local_rank % gpus};
  std::vector<int> own;
  const int listed = static_cast<int>(job.devices.size());
  for (int index = local_rank % listed; index < listed; index += local_size) {
    own.push_back(job.devices[index]);
  }
  return own;
}

int threads_of(const Job& job, const Ranks& world) {
  if (job.compute.threads > 0 || world.local_size() == 1) return job.compute.threads;
  // Ranks that the launcher has not bound to cores of their own share the host's.
  const int cores = omp_get_num_procs();
  const bool bound = cores < static_cast<int>(std::thread::hardware_concurrency());
  if (bound || std::getenv("OMP_NUM_THREADS") != nullptr) return 0;
  return std::max(cores / world.local_size(), 1);
}

double allowance(const Job& job, std::int64_t free_bytes, int processes) {
  const double share = static_cast<double>(free_bytes) / processes;
  const auto limit = static_cast<double>(job.compute.memory_limit);
  return limit > 0 ? std::min(limit, share) : default_share * share;
}

}  // namespace

Crew::Crew(const Job& job, const Ranks& world) : ranks(world.stop()) {
  Compute compute = job.compute;
  compute.threads = threads_of(job, world);
  compute.memory_limit = 0;
  const bool wants_gpu = compute.backend == Backend::automatic || compute.backend == Backend::gpu;
  const bool on_gpu = wants_gpu && survey_gpus().obstacle.empty();
  const int gpus = on_gpu ? static_cast<int>(survey_gpus().gpus.size()) : 1;
  const std::vector<int> devices =
      on_gpu ? devices_of(job, gpus, world.local_rank(), world.local_size()) : std::vector{0};

  for (const int number : devices) {
    compute.device = number;
    const Device& device = *lanes.emplace_back(compute).device;
    if (!on_gpu) break;
    int processes = 0;
    for (int other = 0; other < world.local_size(); ++other) {
      processes +=
          std::ranges::count(devices_of(job, gpus, other, world.local_size()), number) > 0 ? 1 : 0;
    }
    const double bytes = allowance(job, device.free_bytes(), processes) /
                         static_cast<double>(std::ranges::count(devices, number));
    budget.device_bytes = lanes.size() == 1 ? bytes : std::min(budget.device_bytes, bytes);
  }
  const Device& first = *lanes.front().device;
  budget.hardware = first.hardware();
  budget.direct = compute.backend == Backend::direct;
  budget.host_bytes =
      allowance(job, cpu::open_device({.backend = Backend::cpu})->free_bytes(), world.local_size());
  budget.lanes = budget.all_lanes = static_cast<int>(lanes.size());
  lane_ranks.assign(lanes.size(), 0);

  backend = on_gpu ? "gpu" : budget.direct ? "direct" : "cpu";
  description = fmt::format("{}, {}", backend, first.name());
  if (on_gpu)
    description +=
        fmt::format(", device{} {}", devices.size() > 1 ? "s" : "", fmt::join(devices, ", "));
  if (compute.backend == Backend::automatic) {
    description += on_gpu ? " (auto: a GPU is usable)"
                          : fmt::format(" (auto: no GPU is usable: {})", survey_gpus().obstacle);
  }
}

Crew::Crew(const Crew& whole, Lane lane)
    : ranks(whole.ranks), budget(whole.budget), lane_ranks{0}, backend(whole.backend) {
  lanes.push_back(std::move(lane));
  budget.host_bytes /= budget.lanes;
  budget.lanes = budget.all_lanes = 1;
}

std::vector<Crew> Crew::split() {
  std::vector<Crew> crews;
  crews.reserve(lanes.size());
  for (Lane& lane : lanes) crews.push_back(Crew(*this, std::move(lane)));
  lanes.clear();
  return crews;
}

void Crew::share_with(const Ranks& world) {
  ranks = world;
  const std::vector<Budget> budgets = world.broadcast(world.gather(budget));
  lane_ranks.clear();
  for (int rank = 0; rank < world.size(); ++rank) {
    const Budget& other = budgets[rank];
    if (rank == world.rank()) first_lane = static_cast<int>(lane_ranks.size());
    lane_ranks.insert(lane_ranks.end(), other.lanes, rank);
    budget.host_bytes = std::min(budget.host_bytes, other.host_bytes);
    budget.device_bytes = std::min(budget.device_bytes, other.device_bytes);
    budget.lanes = std::max(budget.lanes, other.lanes);
  }
  budget.all_lanes = static_cast<int>(lane_ranks.size());
}

}  // namespace nufft::job
