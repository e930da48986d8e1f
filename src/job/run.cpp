#include "job/run.hpp"

#include <algorithm>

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

/// Runs the units first, first + step, ..., and reports progress as if all ranks kept its pace.
std::vector<Report> run_units(const Job& job, Crew& crew, std::int64_t first, std::int64_t step,
                              const RunOptions& options, const ProgressListener& listener) {
  const auto share = 1 / static_cast<double>(divide_up(std::ssize(job.units) - first, step));
  std::vector<Report> reports;
  Progress before;
  for (std::int64_t index = first; index < std::ssize(job.units); index += step) {
    Progress now = before;
    reports.push_back(run_unit(job, job.units[index], crew, options, [&](const Progress& unit) {
      now = {before.done + share * unit.done, before.skipped + share * unit.skipped,
             before.items + unit.items * static_cast<double>(step),
             before.bytes + unit.bytes * static_cast<double>(step)};
      listener(now);
    }));
    now.done = before.done + share;
    if (reports.back().was_finished) now.skipped += share;
    before = now;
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
  if (std::ssize(job.units) >= ranks.size()) {
    const auto shares =
        ranks.gather(run_units(job, *crew, ranks.rank(), ranks.size(), options, listener));
    for (std::size_t index = 0; ranks.is_root() && index < job.units.size(); ++index) {
      report.units.push_back(shares[index % shares.size()][index / shares.size()]);
    }
  } else {
    crew->share_with(ranks);
    report.units = run_units(job, *crew, 0, 1, options, listener);
    if (!ranks.is_root()) report.units.clear();
  }
  const bool ran_out = std::ranges::any_of(report.units, [](const Report& unit) {
    return unit.failure && unit.failure->kind == Failure::Kind::resource;
  });
  if (job.is_batch && !options.dry_run && ranks.is_root() && !ran_out) BatchJournal(job).finish();
  return report;
}

}  // namespace nufft::job
