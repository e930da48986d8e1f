#include "check/check.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "check/forms.hpp"
#include "check/self_test.hpp"
#include "check/wording.hpp"
#include "command.hpp"
#include "fields/field.hpp"
#include "io/posix_file.hpp"
#include "job_arguments.hpp"
#include "report_path.hpp"

namespace nufft::app {
namespace {

namespace fs = std::filesystem;

void print_line(std::string_view line) { std::puts(printable(line).c_str()); }

void print_facts(const check::Machine& facts) {
  for (const auto& [name, value] : facts) print_line(fmt::format("{:<10} {}", name, value));
}

void print_table(const check::Table& table) {
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size() + 2);
  }
  print_line("");
  for (const auto& row : table) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += fmt::format("{:<{}}", row[column], widths[column]);
    print_line(line);
  }
}

/// The files that --json and --html name.
class ReportFiles {
 public:
  explicit ReportFiles(const Arguments& arguments) {
    for (const char* flag : {"--json", "--html"}) {
      if (arguments.has(flag)) paths_.emplace(flag, report_path(arguments, flag));
    }
    if (paths_.size() == 2 && paths_.at("--json") == paths_.at("--html"))
      throw InputError("--json and --html name the same file; give each its own");
  }

  void require_apart_from(std::span<const fs::path> files) const {
    for (const auto& [flag, path] : paths_) {
      for (const fs::path& file : files) {
        std::error_code absent;
        if (!fs::equivalent(path, file, absent)) continue;
        throw InputError(
            fmt::format("{} would replace {}, which belongs to the job; choose another name", flag,
                        file.string()));
      }
    }
  }

  template <typename Findings>
  void write(const Findings& findings, const check::Machine& machine, bool quiet) const {
    for (const auto& [flag, path] : paths_) {
      io::make_folders(path.parent_path());
      io::replace_file(
          path, path.parent_path() / fmt::format(".nufft-check-{}", getpid()),
          flag == "--json" ? check::to_json(findings, machine) : check::to_html(findings, machine));
      if (!quiet) print_facts({{"wrote", path.string()}});
    }
  }

 private:
  std::map<std::string, fs::path> paths_;
};

ExitStatus conclude(const check::Verdict& verdict, bool quiet) {
  if (!quiet) {
    print_line("");
    print_line(fmt::format("{}. {}", verdict.word, verdict.reason));
  } else if (!verdict.passed) {
    print_message("failed", verdict.reason);
  }
  return verdict.passed ? ExitStatus::done : ExitStatus::failed;
}

ExitStatus run_self_test(const Arguments& arguments, const ReportFiles& files) {
  for (const char* other : {"CONFIG", "--set", "--dry-run", "--all"}) {
    if (arguments.has(other))
      throw InputError(fmt::format("--self-test has problems of its own, and takes no {}", other));
  }
  const std::string backend = arguments.text("--backend", "auto");
  if (backend == "direct")
    throw InputError("--self-test is a test of gridding; give the backend auto, gpu or cpu");
  const check::Devices devices({.backend = backend == "cpu"   ? Backend::cpu
                                           : backend == "gpu" ? Backend::gpu
                                                              : Backend::automatic},
                               {}, arguments.has("--require-gpu"));
  const bool quiet = arguments.has("--quiet");
  const std::vector<check::Report> cases = check::self_test(devices, all_fields().self_tests);
  if (!quiet) {
    for (const auto& [name, value] : devices.machine())
      print_line(fmt::format("{}: {}", name, value));
    print_table(check::case_table(cases));
  }
  files.write(cases, devices.machine(), quiet);
  return conclude(check::verdict_of(cases), quiet);
}

ExitStatus run_check(const Arguments& arguments) {
  const ReportFiles files(arguments);
  if (arguments.has("--self-test")) return run_self_test(arguments, files);
  if (!arguments.has("CONFIG"))
    throw InputError("give a CONFIG, or --self-test; see 'nufft check --help'");

  const run::Job job = load_job(arguments);
  for (const run::Subjob& subjob : job.subjobs) {
    files.require_apart_from(job.named_inputs(subjob));
    files.require_apart_from(std::array{fs::path(arguments.text("CONFIG")), subjob.output});
  }
  const check::Devices devices(job.compute, job.devices, arguments.has("--require-gpu"));
  const check::Request request{.everything = arguments.has("--all"),
                               .figures = arguments.has("--html"),
                               .plan_only = arguments.has("--dry-run")};
  const check::Report report = check::check_job(
      job, devices, request, [&](auto inputs) { files.require_apart_from(inputs); });

  const bool quiet = arguments.has("--quiet");
  if (!quiet) print_facts(check::facts_of(report));
  if (request.plan_only) {
    const std::string gpu =
        devices.gpu_obstacle().empty() ? "will run" : "will not run: " + devices.gpu_obstacle();
    if (!quiet)
      print_facts(
          {{"memory", format_bytes(report.method.device_bytes) + " for the plan, on each backend"},
           {"GPU", gpu}});
    return ExitStatus::done;
  }
  if (!quiet) {
    print_facts(check::timings_of(report));
    if (report.gpu_obstacle.empty())
      print_table(check::comparison_table("stage, GPU against CPU", report.stages));
    print_table(check::comparison_table("end result", report.results));
    if (arguments.has("--json") || arguments.has("--html")) print_line("");
  }
  files.write(report, devices.machine(), quiet);
  return conclude(check::verdict_of(report), quiet);
}

Command make_check() {
  std::vector<Parameter> parameters = job_parameters();
  parameters.front().required = false;
  parameters.insert(
      parameters.end(),
      {{.name = "--html", .help = "Write the report as one self-contained page", .value = "FILE"},
       {.name = "--json", .help = "Write the report for scripts", .value = "FILE"},
       {.name = "--require-gpu", .help = "Exit with status 3 where no GPU is usable"},
       {.name = "--all", .help = "Take the exact sum at every output of every item and file"},
       {.name = "--self-test",
        .help = "Certify this machine on built-in problems, with no CONFIG"}});
  return {
      "check",
      "Compare the GPU, the CPU and the exact sum, stage by stage",
      parameters,
      {"nufft check config.toml", "nufft check config.toml --html report.html --json report.json",
       "nufft check --self-test --require-gpu"},
      run_check};
}

const CommandRegistration check_command(make_check);

}  // namespace
}  // namespace nufft::app
