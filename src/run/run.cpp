#include "run/run.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <mutex>

#include "run/output/batch_journal.hpp"
#include "run/output/safety.hpp"
#include "run/run_subjob.hpp"

namespace nufft::run {
namespace {

/// What all ranks must have in common for their pieces to make one result.
std::string outline(const Job& job, const ProcessDevices& devices) {
  return job.config_text(job.subjobs.front()) + std::to_string(job.subjobs.size()) +
         devices.backend;
}

void check_before_starting(const Job& job, const RunOptions& options) {
  std::vector<std::filesystem::path> inputs{job.config.name()};
  for (const Subjob& subjob : job.subjobs) {
    for (auto& file : job.named_inputs(subjob)) inputs.push_back(std::move(file));
  }
  require_inputs_safe(job.subjobs, inputs);
  if (job.is_batch && !options.dry_run) BatchJournal(job).begin(options.resume);
}

/// Adds up the progress of a process's subjobs, and reports it as if all ranks kept that pace.
class Tally {
 public:
  Tally(const ProgressListener& listener, std::int64_t subjobs, int ranks)
      : listener_(&listener), subjobs_(static_cast<double>(subjobs)), ranks_(ranks) {}

  void advance(Progress& subjob, const Progress& now) {
    const std::scoped_lock lock(mutex_);
    all_.done += (now.done - subjob.done) / subjobs_;
    all_.skipped += (now.skipped - subjob.skipped) / subjobs_;
    all_.items += (now.items - subjob.items) * ranks_;
    all_.bytes += (now.bytes - subjob.bytes) * ranks_;
    subjob = now;
    (*listener_)(all_);
  }

 private:
  const ProgressListener* listener_;
  double subjobs_;
  int ranks_;
  std::mutex mutex_;
  Progress all_;
};

/// Runs the subjobs first, first + step, ... Each group of devices takes the next one when it is
/// free. One whose GPU has failed for good takes no more.
std::vector<SubjobReport> run_subjobs(const Job& job, std::span<ProcessDevices> groups,
                                      std::int64_t first, int step, const RunOptions& options,
                                      const ProgressListener& listener) {
  constexpr std::size_t most_finishing = 4;
  std::vector<SubjobReport> reports(divide_up<std::int64_t>(std::ssize(job.subjobs) - first, step));
  Tally tally(listener, std::ssize(reports), step);
  std::atomic<std::int64_t> next = 0;
  std::mutex loss_mutex;
  std::optional<Failure> loss;
  const auto work = [&](ProcessDevices& devices) {
    std::deque<std::pair<std::int64_t, std::future<SubjobReport>>> finishing;
    const auto wait_until_left = [&](std::size_t left) {
      for (; finishing.size() > left; finishing.pop_front()) {
        reports[finishing.front().first] = finishing.front().second.get();
      }
    };
    for (std::int64_t index = next++; index < std::ssize(reports); index = next++) {
      Progress subjob;
      const auto advance = [&](const Progress& now) { tally.advance(subjob, now); };
      finishing.emplace_back(
          index, run_subjob(job, job.subjobs[first + index * step], devices, options, advance));
      // What an earlier run did, or a failure cut short, says nothing of the time left.
      advance({1, subjob.skipped + 1 - subjob.done, subjob.items, subjob.bytes});
      wait_until_left(most_finishing);
      if (auto failure = devices.ranks.together([&] { devices.require_working(); })) {
        const std::scoped_lock lock(loss_mutex);
        loss = std::move(failure);
        break;
      }
    }
    wait_until_left(0);
  };
  std::vector<std::future<void>> others;
  for (ProcessDevices& devices : groups.subspan(1))
    others.push_back(std::async(std::launch::async, work, std::ref(devices)));
  work(groups.front());
  for (std::future<void>& other : others) other.get();
  for (std::int64_t index = next; index < std::ssize(reports); ++index)
    reports[index] = {.failure = loss, .was_begun = false};
  return reports;
}

/// Gives out whole files where there are enough of them, and else shares out each one.
std::vector<SubjobReport> run_all_subjobs(const Job& job, ProcessDevices& devices,
                                          const Ranks& ranks, const RunOptions& options,
                                          const ProgressListener& listener) {
  const std::size_t files_per_rank = job.subjobs.size() / ranks.size();
  if (files_per_rank == 0) {
    devices.share_with(ranks);
    std::vector<SubjobReport> reports = run_subjobs(job, {&devices, 1}, 0, 1, options, listener);
    if (!ranks.is_root()) reports.clear();
    return reports;
  }
  std::vector<ProcessDevices> per_device;
  if (files_per_rank >= devices.workers.size()) per_device = devices.split();
  const std::span<ProcessDevices> groups =
      per_device.empty() ? std::span(&devices, 1) : std::span(per_device);
  const auto shares =
      ranks.gather(run_subjobs(job, groups, ranks.rank(), ranks.size(), options, listener));
  std::vector<SubjobReport> reports;
  for (std::size_t index = 0; ranks.is_root() && index < job.subjobs.size(); ++index) {
    reports.push_back(shares[index % shares.size()][index / shares.size()]);
  }
  return reports;
}

}  // namespace

JobReport run_job(const Job& job, const Ranks& ranks, const RunOptions& options,
                  const ProgressListener& listener) {
  std::optional<ProcessDevices> devices;
  if (auto failure = ranks.together([&] { devices.emplace(job.compute, job.devices, ranks); }))
    return {failure};
  const std::string root_outline = ranks.broadcast(outline(job, *devices));
  auto failure = ranks.together([&] {
    if (ranks.is_root()) check_before_starting(job, options);
    if (outline(job, *devices) == root_outline) return;
    throw InputError(
        "its config, files or backend differ from rank 0's; give every rank the same config and "
        "folder, and set compute.backend");
  });
  if (failure) return {failure};

  JobReport report{.backend = devices->description, .ranks = ranks.size()};
  report.subjobs = run_all_subjobs(job, *devices, ranks, options, listener);
  const bool ran_out = std::ranges::any_of(report.subjobs, [](const SubjobReport& subjob) {
    return subjob.failure && subjob.failure->kind == Failure::Kind::resource;
  });
  if (job.is_batch && !options.dry_run && ranks.is_root() && !ran_out) BatchJournal(job).finish();
  return report;
}

}  // namespace nufft::run
