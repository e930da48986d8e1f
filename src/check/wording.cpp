#include "check/wording.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace nufft::check {
namespace {

std::string figure(std::optional<double> value) {
  return !value ? "-" : *value == 0 ? "0" : fmt::format("{:.1e}", *value);
}

std::string share(std::int64_t part, std::int64_t whole, const char* noun) {
  return fmt::format("{} of {} {}{}", part, whole, noun, whole == 1 ? "" : "s");
}

std::string describe_miss(const Comparison& miss) {
  const std::string limit = !miss.bound        ? "a finite result"
                            : *miss.bound == 0 ? "identical bits"
                                               : "at most " + figure(miss.bound);
  return fmt::format("{}, with {} where {} is required", miss.name,
                     figure(miss.difference->relative), limit);
}

std::string without_gpu(const Report& report) {
  return fmt::format("The GPU was not run: {}.", report.gpu_obstacle);
}

std::string describe_method(const run::Method& method) {
  if (!method.gridding) return "the job is summed directly, with no window or grid";
  return fmt::format("width {}, fine grid {}, oversampling {:.3g}", method.width,
                     format_shape(method.fine_grid), fmt::join(method.oversampling, ", "));
}

}  // namespace

Verdict verdict_of(const Report& report) {
  const bool has_gpu = report.gpu_obstacle.empty();
  if (const Comparison* miss = report.first_miss()) {
    return {false, "FAILED",
            fmt::format("First out of bounds: {}.{}", describe_miss(*miss),
                        has_gpu ? "" : " " + without_gpu(report))};
  }
  const bool promised = std::ranges::any_of(report.results, [](const Comparison& result) {
    return result.pair == Pair::cpu_vs_exact && result.bound;
  });
  if (has_gpu) {
    return {true, "PASSED",
            promised ? fmt::format("The GPU and the CPU agree at every stage, and both are within "
                                   "{:g} of the exact sum.",
                                   report.tolerance)
                     : "The GPU and the CPU agree at every stage. This interpolation promises no "
                       "tolerance; its error is shown."};
  }
  return {true, "PASSED on the CPU only",
          fmt::format(
              "{} {}",
              promised ? fmt::format("The CPU is within {:g} of the exact sum.", report.tolerance)
                       : "This interpolation promises no tolerance; its error is shown.",
              without_gpu(report))};
}

Verdict verdict_of(std::span<const Report> cases) {
  const auto failures =
      std::ranges::count_if(cases, [](const Report& report) { return !report.passed(); });
  if (failures > 0) {
    const Report& first = *std::ranges::find(cases, false, &Report::passed);
    return {false, "FAILED",
            fmt::format("{} of {} cases missed. The first is {}: {}.", failures, cases.size(),
                        first.title, describe_miss(*first.first_miss()))};
  }
  if (cases.front().gpu_obstacle.empty())
    return {true, "PASSED",
            fmt::format("The GPU and the CPU keep their bounds in all {} cases.", cases.size())};
  return {true, "PASSED on the CPU only",
          fmt::format("The CPU keeps its bounds in all {} cases. {}", cases.size(),
                      without_gpu(cases.front()))};
}

Machine facts_of(const Report& report) {
  const Sampling& sampling = report.sampling;
  Machine facts{{"task", fmt::format("{}: {}", report.task, report.description)}};
  if (!report.inputs.empty()) {
    const std::size_t listed = std::min<std::size_t>(report.inputs.size(), 4);
    facts.emplace_back("input",
                       fmt::format("{}{}", fmt::join(std::span(report.inputs).first(listed), ", "),
                                   listed < report.inputs.size() ? ", ..." : ""));
  }
  facts.emplace_back(
      "precision",
      fmt::format("{}, tolerance {:g}", report.is_double ? "double" : "single", report.tolerance));
  facts.emplace_back("plan",
                     describe_method(report.method) +
                         (report.gpu_obstacle.empty() ? "; the GPU's, on both backends" : ""));
  for (const std::string& note : report.method.notes) facts.emplace_back("method", note);

  const bool is_whole = sampling.checked == sampling.whole && sampling.files == sampling.all_files;
  facts.emplace_back(
      "sampled",
      fmt::format(
          "{} summed exactly, in {}{}{}",
          share(sampling.checked.outputs, sampling.whole.outputs, "output"),
          share(sampling.checked.items, sampling.whole.items, "batch item"),
          sampling.all_files > 1 ? ", in " + share(sampling.files, sampling.all_files, "file") : "",
          is_whole ? "" : " (--all takes every one)"));
  for (const std::string& note : report.notes) facts.emplace_back("note", note);
  return facts;
}

Machine timings_of(const Report& report) {
  const auto times = [](const std::optional<Timing>& timing) {
    return timing ? fmt::format("{:.3f} ms to compute, {:.1f} ms to set up",
                                1e3 * timing->compute_seconds, 1e3 * timing->setup_seconds)
                  : "not run";
  };
  Machine timings{{"CPU time", times(report.cpu_timing)}, {"GPU time", times(report.gpu_timing)}};
  if (const auto ratio = report.speed_up())
    timings.emplace_back("speed-up", fmt::format("{:.1f} times, set-up and copies apart", *ratio));
  return timings;
}

Table comparison_table(const char* heading, std::span<const Comparison> comparisons) {
  Table table{{heading, "same bits", "relative l2", "worst element", "bound", "verdict"}};
  for (const Comparison& row : comparisons) {
    if (!row.difference) continue;
    const Difference& found = *row.difference;
    const std::string worst =
        found.unit == "ulp" ? fmt::format("{:g} ulp", found.worst) : figure(found.worst);
    const std::string bound =
        row.bound > 0.0 ? fmt::format("{} ({})", figure(row.bound), row.basis) : row.basis;
    table.push_back({row.name, found.identical ? "yes" : "no", figure(found.relative),
                     found.where.empty() ? worst : fmt::format("{} at {}", worst, found.where),
                     bound,
                     row.missed() ? "MISS"
                     : row.bound  ? "ok"
                                  : "shown"});
  }
  return table;
}

Table case_table(std::span<const Report> cases) {
  Table table{{"case", "CPU against exact", "GPU against exact", "GPU against CPU", "verdict"}};
  for (const Report& report : cases) {
    const auto error = [&](Pair pair) {
      return report.error(pair) ? figure(report.error(pair)) : "not run";
    };
    table.push_back({report.title, error(Pair::cpu_vs_exact), error(Pair::gpu_vs_exact),
                     error(Pair::gpu_vs_cpu), report.passed() ? "ok" : "MISS"});
  }
  return table;
}

}  // namespace nufft::check
