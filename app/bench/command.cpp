#include "command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "bench/peer.hpp"
#include "bench/report.hpp"
#include "io/posix_file.hpp"
#include "nufft/errors.hpp"
#include "report_path.hpp"

namespace nufft::bench {
namespace {

using Suites = std::map<std::string, void (*)(const Context&)>;

Suites& suites() {
  static Suites registered;
  return registered;
}

int read_threads(const std::string& text) {
  int threads = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, threads);
  if (error != std::errc{} || end != last || threads < 0 || threads > max_threads) {
    throw InputError(
        fmt::format("--threads is \"{}\"; give 1 to {}, or 0 for all cores", text, max_threads));
  }
  return threads;
}

std::vector<std::string> chosen_suites(const app::Arguments& arguments) {
  if (arguments.has("--suite")) return arguments.all("--suite");
  if (survey_gpus().obstacle.empty()) return {"gpu", "sar"};
  fmt::print("No GPU is usable ({}), so this is the CPU suite.\n", survey_gpus().obstacle);
  return {"cpu", "sar"};
}

app::ExitStatus run(const app::Arguments& arguments) {
  const Compute compute{.threads = read_threads(arguments.text("--threads", "0"))};
  const std::filesystem::path json =
      arguments.has("--json") ? app::report_path(arguments, "--json") : "";
  if (json.has_parent_path()) io::make_folders(json.parent_path());
  const std::filesystem::path problem_folder = arguments.text("--save-problems");
  if (!problem_folder.empty()) io::make_folders(problem_folder);
  fmt::print("{}\n", describe_machine(compute));

  std::vector<SuiteResult> results;
  bool accurate = true;
  for (const std::string& name : chosen_suites(arguments)) {
    SuiteResult& result = results.emplace_back(SuiteResult{.name = name, .rows = {}});
    print_heading(name);
    const auto report = [&](const Row& row) {
      print_row(row);
      result.rows.push_back(row);
      accurate = accurate && keeps_tolerance(row);
      // After each row, so that a run that is stopped keeps what it has measured.
      if (!json.empty())
        io::replace_file(json, json.string() + ".partial", report_json(results, compute));
    };
    suites().at(name)({compute, arguments.text("--only"), report, problem_folder});
    print_summary(result);
  }
  if (std::ranges::all_of(results, [](const SuiteResult& result) { return result.rows.empty(); })) {
    throw InputError(fmt::format("no row's name holds \"{}\"", arguments.text("--only")));
  }
  if (peer_library().empty() && survey_gpus().obstacle.empty()) {
    fmt::print(
        "To compare with an installed cuFINUFFT, build with -DNUFFT_CUFINUFFT=ITS_PREFIX.\n");
  }
  return accurate ? app::ExitStatus::done : app::ExitStatus::failed;
}

app::Command make_bench() {
  std::vector<std::string> names;
  for (const auto& [name, suite] : suites()) names.push_back(name);
  return {.name = "bench",
          .summary = "Time the benchmark suites, and check each result against the direct sum",
          .parameters =
              {{.name = "--json", .help = "Also write the figures to this file", .value = "FILE"},
               {.name = "--suite",
                .help = "By default sar and gpu, or cpu where no GPU is usable",
                .value = "NAME",
                .choices = names,
                .repeatable = true},
               {.name = "--only", .help = "Only rows whose name holds this text", .value = "TEXT"},
               {.name = "--save-problems",
                .help = "Write each transform's points and sizes here, to time other libraries on",
                .value = "FOLDER"},
               {.name = "--threads", .help = "CPU threads; all cores by default", .value = "N"}},
          .examples = {"nufft bench --json figures.json",
                       "nufft bench --suite cpu --threads 1 --only double"},
          .run = run};
}

const app::CommandRegistration registered(make_bench);

}  // namespace

SuiteRegistration::SuiteRegistration(const char* name, void (*run)(const Context&)) {
  suites()[name] = run;
}

}  // namespace nufft::bench
