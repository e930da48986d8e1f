#include "run/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "command.hpp"
#include "job_arguments.hpp"
#include "mpi_start.hpp"
#include "progress.hpp"
#include "summary.hpp"

namespace nufft::app {
namespace {

run::StopFlag stop_requested{false};

/// What is on disk can be resumed at any moment, so ending at once loses at most some pieces.
void end_now(int /*signal*/) {
  constexpr char message[] = "\nnufft: interrupted: run again with --resume to go on\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
  _exit(static_cast<int>(ExitStatus::interrupted));
}

/// The job saves its progress at once, but a long piece is not waited for.
void request_stop(int /*signal*/) {
  constexpr unsigned patience_seconds = 2;
  if (!stop_requested.exchange(true)) alarm(patience_seconds);
}

ExitStatus report_failures(const run::Job& job, const run::JobReport& report) {
  ExitStatus status = ExitStatus::done;
  std::int64_t failures = 0, not_begun = 0;
  for (std::size_t index = 0; index < report.subjobs.size(); ++index) {
    const run::SubjobReport& subjob = report.subjobs[index];
    const std::string file =
        job.is_batch ? job.subjobs[index].inputs.front().path.string() + ": " : "";
    if (!subjob.failure) {
      for (const std::string& warning : subjob.warnings) print_message("warning", file + warning);
      continue;
    }
    if (!job.is_batch) return report_failure(*subjob.failure);
    if (!subjob.was_begun) {
      if (not_begun++ == 0) print_message("error", subjob.failure->message);
      continue;
    }
    ++failures;
    const std::string& message = subjob.failure->message;
    const bool names_file =
        message.find(job.subjobs[index].inputs.front().path.string()) != message.npos;
    print_message("failed", names_file ? message : file + message);
    if (status != ExitStatus::no_resource) {
      status = subjob.failure->kind == run::Failure::Kind::resource ? ExitStatus::no_resource
                                                                    : ExitStatus::failed;
    }
  }
  if (failures > 0)
    print_message(
        "error",
        fmt::format("{} of {} files failed{}", failures, report.subjobs.size(),
                    not_begun > 0 ? fmt::format(", and {} were not begun", not_begun) : ""));
  return status;
}

ExitStatus run_on(const run::Ranks& ranks, const Arguments& arguments) {
  const Stopwatch elapsed;
  const bool talks = ranks.is_root() && !arguments.has("--quiet");
  const run::RunOptions options{.force = arguments.has("--force"),
                                .resume = arguments.has("--resume"),
                                .dry_run = arguments.has("--dry-run")};
  std::optional<run::Job> job;
  run::JobReport report{.failure = ranks.together([&] { job = load_job(arguments); })};
  if (!report.failure) {
    ProgressDisplay display;
    report = run::run_job(*job, ranks, options, [&](const run::Progress& progress) {
      if (talks) display.show(progress);
    });
  }
  if (!ranks.is_root()) return ExitStatus::done;
  if (report.failure) return report_failure(*report.failure);
  if (talks) print_summary(*job, report, options.dry_run, elapsed.seconds());
  return report_failures(*job, report);
}

ExitStatus run_config(const Arguments& arguments) {
  std::signal(SIGALRM, end_now);
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
  const run::Ranks ranks =
      arguments.has("--no-mpi") ? run::Ranks(stop_requested) : join_ranks(stop_requested);
  try {
    const ExitStatus status = run_on(ranks, arguments);
    ranks.leave();
    return status;
  } catch (const run::Interrupted&) {
    if (ranks.is_root()) throw;
    return ExitStatus::interrupted;
  }
}

Command make_run() {
  std::vector<Parameter> parameters = job_parameters();
  parameters.push_back({.name = "--force", .help = "Replace an output that nufft did not write"});
  parameters.push_back({.name = "--resume", .help = "Go on from the last finished piece or file"});
  parameters.push_back({.name = "--no-mpi", .help = "Run alone, even below mpirun or srun"});
  return {"run",
          "Run the job that a config describes",
          parameters,
          {"nufft run config.toml", "nufft run config.toml --dry-run",
           "nufft run config.toml --set transform.tolerance=1e-9 --set output.file=fine.h5",
           "nufft run config.toml --set 'input.file=scans/*.h5' --set 'output.file=out/{stem}.h5'",
           "mpirun -n 4 nufft run config.toml --resume"},
          run_config};
}

const CommandRegistration run_command(make_run);

}  // namespace
}  // namespace nufft::app
