#include "job/run.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <mutex>

#include "job/batch_journal.hpp"
#include "job/outputs.hpp"
#include "job/run_unit.hpp"

namespace nufft::job {
namespace {

/// What all ranks must have in common for their pieces to make one result.
std::string outline(const Job& job, const Crew& crew) {
  return job.config_text(job.units.front()) + std::to_string(job.units.size()) + crew.backend;
}

void check_before_starting(const Job& job, const RunOptions& options) {
  std::vector<std::filesystem::path> inputs{job.config.name()};
  for (const Unit& unit : job.units) {
    for (auto& file : job.named_inputs(unit)) inputs.push_back(std::move(file));
  }
  require_inputs_safe(job.units, inputs);
  if (job.is_batch && !options.dry_run) BatchJournal(job).begin(options.resume);
}

/// Adds up the progress of a process's units, and reports it as if all ranks kept that pace.
class Tally {
 public:
  Tally(const ProgressListener& listener, std::int64_t units, int ranks)
      : listener_(&listener), units_(static_cast<double>(units)), ranks_(ranks) {}

  void advance(Progress& unit, const Progress& now) {
    const std::scoped_lock lock(mutex_);
    all_.done += (now.done - unit.done) / units_;
    all_.skipped += (now.skipped - unit.skipped) / units_;
    all_.items += (now.items - unit.items) * ranks_;
    all_.bytes += (now.bytes - unit.bytes) * ranks_;
    unit = now;
    (*listener_)(all_);
  }

 private:
  const ProgressListener* listener_;
  double units_;
  int ranks_;
  std::mutex mutex_;
  Progress all_;
};

/// Runs the units first, first + step, ... Each crew takes the next one when it is free.
std::vector<Report> run_units(const Job& job, std::span<Crew> crews, std::int64_t first, int step,
                              const RunOptions& options, const ProgressListener& listener) {
  constexpr std::size_t most_finishing = 4;
  std::vector<Report> reports(divide_up<std::int64_t>(std::ssize(job.units) - first, step));
  Tally tally(listener, std::ssize(reports), step);
  std::atomic<std::int64_t> next = 0;
  const auto work = [&](Crew& crew) {
    std::deque<std::pair<std::int64_t, std::future<Report>>> finishing;
    const auto wait_until_left = [&](std::size_t left) {
      for (; finishing.size() > left; finishing.pop_front()) {
        reports[finishing.front().first] = finishing.front().second.get();
      }
    };
    for (std::int64_t index = next++; index < std::ssize(reports); index = next++) {
      Progress unit;
      const auto advance = [&](const Progress& now) { tally.advance(unit, now); };
      finishing.emplace_back(
          index, run_unit(job, job.units[first + index * step], crew, options, advance));
      // What an earlier run did, or a failure cut short, says nothing of the time left.
      advance({1, unit.skipped + 1 - unit.done, unit.items, unit.bytes});
      wait_until_left(most_finishing);
    }
    wait_until_left(0);
  };
  std::vector<std::future<void>> others;
  for (Crew& crew : crews.subspan(1))
    others.push_back(std::async(std::launch::async, work, std::ref(crew)));
  work(crews.front());
  for (std::future<void>& other : others) other.get();
  return reports;
}

/// Gives out whole files where there are enough of them, and else shares out each one.
std::vector<Report> run_all_units(const Job& job, Crew& crew, const Ranks& ranks,
                                  const RunOptions& options, const ProgressListener& listener) {
  const std::size_t files_per_rank = job.units.size() / ranks.size();
  if (files_per_rank == 0) {
    crew.share_with(ranks);
    std::vector<Report> reports = run_units(job, {&crew, 1}, 0, 1, options, listener);
    if (!ranks.is_root()) reports.clear();
    return reports;
  }
  std::vector<Crew> per_lane;
  if (files_per_rank >= crew.lanes.size()) per_lane = crew.split();
  const std::span<Crew> crews = per_lane.empty() ? std::span(&crew, 1) : std::span(per_lane);
  const auto shares =
      ranks.gather(run_units(job, crews, ranks.rank(), ranks.size(), options, listener));
  std::vector<Report> reports;
  for (std::size_t index = 0; ranks.is_root() && index < job.units.size(); ++index) {
    reports.push_back(shares[index % shares.size()][index / shares.size()]);
  }
  return reports;
}

}  // namespace

JobReport run_job(const Job& job, const Ranks& ranks, const RunOptions& options,
                  const ProgressListener& listener) {
  std::optional<Crew> crew;
  if (auto failure = ranks.together([&] { crew.emplace(job, ranks); })) return {failure};
  const std::string root_outline = ranks.broadcast(outline(job, *crew));
  auto failure = ranks.together([&] {
    if (ranks.is_root()) check_before_starting(job, options);
    if (outline(job, *crew) == root_outline) return;
    throw InputError(
        "its config, files or backend differ from rank 0's; give every rank the same config and "
        "folder, and set compute.backend");
  });
  if (failure) return {failure};

  JobReport report{.backend = crew->description, .ranks = ranks.size()};
  report.units = run_all_units(job, *crew, ranks, options, listener);
  const bool ran_out = std::ranges::any_of(report.units, [](const Report& unit) {
    return unit.failure && unit.failure->kind == Failure::Kind::resource;
  });
  if (job.is_batch && !options.dry_run && ranks.is_root() && !ran_out) BatchJournal(job).finish();
  return report;
}

}  // namespace nufft::job
