#include "run/scheduling/process_devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace nufft::run {
namespace {

/// Of the free memory, without `memory_limit`.
constexpr double default_share = 0.8;

/// The ranks of a host take the listed GPUs in turn; or, with none listed, one each.
std::vector<int> devices_of(const std::vector<int>& listed, int local_rank, int local_size) {
  if (listed.empty()) return {local_rank % static_cast<int>(survey_gpus().gpus.size())};
  std::vector<int> own;
  for (std::size_t index = local_rank % listed.size(); index < listed.size(); index += local_size) {
    own.push_back(listed[index]);
  }
  return own;
}

struct GpuChoice {
  std::vector<int> numbers;
  std::string obstacle;  ///< Why there are none.
};

/// Where the config lists no GPU, one that cannot be used is passed over for the next.
GpuChoice choose_gpus(const std::vector<int>& listed, const Ranks& world) {
  if (!survey_gpus().obstacle.empty()) return {{}, survey_gpus().obstacle};
  const std::vector<int> own = devices_of(listed, world.local_rank(), world.local_size());
  if (!listed.empty()) return {own, {}};
  const int gpus = static_cast<int>(survey_gpus().gpus.size());
  for (int step = 0; step < gpus; ++step) {
    const int number = (own.front() + step) % gpus;
    if (gpu_obstacle(number).empty()) return {{number}, {}};
  }
  return {{}, gpu_obstacle(own.front())};
}

int ranks_on(int gpu, const std::vector<int>& listed, const Ranks& world) {
  int ranks = 1;
  for (int other = 0; other < world.local_size(); ++other) {
    const std::vector<int> theirs = devices_of(listed, other, world.local_size());
    if (other != world.local_rank() && std::ranges::count(theirs, gpu) > 0) ++ranks;
  }
  return ranks;
}

double allowance(std::int64_t limit, std::int64_t free_bytes, int processes) {
  const double share = static_cast<double>(free_bytes) / processes;
  return limit > 0 ? std::min(static_cast<double>(limit), share) : default_share * share;
}

}  // namespace

ProcessDevices::ProcessDevices(Compute compute, const std::vector<int>& listed, const Ranks& world)
    : ranks(world.stop()) {
  if (compute.threads == 0 && std::getenv("OMP_NUM_THREADS") == nullptr)
    compute.threads = world.cores();
  const std::int64_t limit = std::exchange(compute.memory_limit, 0);
  const Backend asked = compute.backend;
  const GpuChoice gpus = asked == Backend::automatic || asked == Backend::gpu
                             ? choose_gpus(listed, world)
                             : GpuChoice{};
  const bool on_gpu = !gpus.numbers.empty();
  gpu_obstacle = gpus.obstacle;
  if (asked == Backend::automatic) compute.backend = on_gpu ? Backend::gpu : Backend::cpu;

  if (!on_gpu) workers.emplace_back(compute);
  for (const int number : gpus.numbers) {
    compute.device = number;
    const Device& device = *workers.emplace_back(compute).device;
    const double bytes = allowance(limit, device.free_bytes(), ranks_on(number, listed, world)) /
                         static_cast<double>(std::ranges::count(gpus.numbers, number));
    budget.device_bytes = workers.size() == 1 ? bytes : std::min(budget.device_bytes, bytes);
  }
  const Device& first = *workers.front().device;
  budget.hardware = first.hardware();
  budget.direct = asked == Backend::direct;
  budget.host_bytes = allowance(limit, cpu::open_device({.backend = Backend::cpu})->free_bytes(),
                                world.local_size());
  budget.workers = budget.all_workers = static_cast<int>(workers.size());
  worker_ranks.assign(workers.size(), 0);

  backend = on_gpu ? "gpu" : budget.direct ? "direct" : "cpu";
  description = fmt::format("{}, {}", backend, first.name());
  if (on_gpu) {
    description +=
        fmt::format(", device{} {}", workers.size() > 1 ? "s" : "", fmt::join(gpus.numbers, ", "));
  }
  if (asked == Backend::automatic) {
    description += on_gpu ? " (auto: a GPU is usable)"
                          : fmt::format(" (auto: no GPU is usable: {})", gpus.obstacle);
  }
}

void ProcessDevices::require_working() const {
  for (const DeviceWorker& worker : workers) {
    if (!worker.device->is_lost()) continue;
    throw DeviceError(
        fmt::format("GPU {} failed on an earlier file, and cannot be used again by this process; "
                    "run again with "
                    "--resume",
                    worker.device->number()));
  }
}

ProcessDevices::ProcessDevices(const ProcessDevices& whole, DeviceWorker worker)
    : ranks(whole.ranks), budget(whole.budget), worker_ranks{0}, backend(whole.backend) {
  workers.push_back(std::move(worker));
  budget.host_bytes /= budget.workers;
  budget.workers = budget.all_workers = 1;
}

std::vector<ProcessDevices> ProcessDevices::split() {
  std::vector<ProcessDevices> groups;
  groups.reserve(workers.size());
  for (DeviceWorker& worker : workers) groups.push_back(ProcessDevices(*this, std::move(worker)));
  workers.clear();
  return groups;
}

void ProcessDevices::share_with(const Ranks& world) {
  ranks = world;
  const std::vector<Budget> budgets = world.gather(budget);
  worker_ranks.clear();
  for (int rank = 0; rank < world.size(); ++rank) {
    const Budget& other = budgets[rank];
    if (rank == world.rank()) first_worker = static_cast<int>(worker_ranks.size());
    worker_ranks.insert(worker_ranks.end(), other.workers, rank);
    budget.host_bytes = std::min(budget.host_bytes, other.host_bytes);
    budget.device_bytes = std::min(budget.device_bytes, other.device_bytes);
    budget.workers = std::max(budget.workers, other.workers);
  }
  budget.all_workers = static_cast<int>(worker_ranks.size());
}

}  // namespace nufft::run
