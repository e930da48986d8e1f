#include "summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "command.hpp"
#include "progress.hpp"

namespace nufft::app {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void print_method(const run::Method& method) {
  if (!method.gridding) {
    print_row("window", "none, and no grid: every term is summed directly");
  } else {
    std::string window = fmt::format("width {}", method.width);
    if (!method.beta.empty()) {
      window = fmt::format("Kaiser-Bessel, {}, beta {:.2f}", window, fmt::join(method.beta, ", "));
    }
    if (method.predicted_error > 0)
      window += fmt::format(", error below {:.1e}", method.predicted_error);
    print_row("window", window);
    print_row("grid", fmt::format("{}, oversampling {:.3g}", format_shape(method.fine_grid),
                                  fmt::join(method.oversampling, ", ")));
  }
  for (const std::string& note : method.notes) print_row("method", note);
}

void print_plan(const run::Job& job, const run::JobReport& whole, const run::SubjobReport& report) {
  const run::Schedule& schedule = report.schedule;
  print_row("task", fmt::format("{}, {}: {}", job.task_name, counted(schedule.total.items, "item"),
                                report.description));
  for (const std::string& note : report.notes) print_row("note", note);
  if (job.root_sum_of_squares && !report.batch_shape.empty()) {
    print_row(
        "combine",
        fmt::format("root sum of squares of {} at a time: the last of the batch axes {}",
                    counted(report.batch_shape.back(), "item"), format_shape(report.batch_shape)));
  }
  print_row("backend",
            whole.backend + (whole.ranks > 1 ? fmt::format(", {} ranks", whole.ranks) : ""));
  print_row("precision",
            fmt::format("{}, {}", report.element.is_double ? "double" : "single",
                        report.tolerance > 0 ? fmt::format("tolerance {:g}", report.tolerance)
                                             : "no tolerance promised"));
  print_method(report.method);

  std::string memory = format_bytes(schedule.host_bytes) + " on the host";
  if (schedule.setting.hardware.is_gpu)
    memory += ", " + format_bytes(schedule.device_bytes) + " on the GPU";
  memory += ", in " + counted(schedule.earlier_pieces + schedule.count(), "piece");
  if (schedule.unpacks) memory += "; the input's chunks are unpacked through a scratch file";
  print_row("memory", memory);
}

void print_timings(const run::JobReport& whole, double seconds) {
  using run::Timings;
  std::vector<std::string> parts;
  for (const auto& [name, part] : {std::pair{"read", &Timings::reading},
                                   {"copy", &Timings::copying},
                                   {"plan", &Timings::planning},
                                   {"compute", &Timings::computing},
                                   {"write", &Timings::writing}}) {
    double sum = 0;
    for (const run::SubjobReport& report : whole.subjobs) sum += report.timings.*part;
    if (sum > 0) parts.push_back(fmt::format("{} {}", name, format_duration(sum)));
  }
  print_row("time", format_duration(seconds) +
                        (parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "))));
}

void print_files(const run::Job& job, const run::JobReport& whole, bool dry_run) {
  constexpr std::int64_t most_listed = 5;
  const std::string_view label = dry_run ? "to write" : "wrote";
  std::int64_t written = 0, kept = 0, failed = 0;
  for (std::size_t index = 0; index < job.subjobs.size(); ++index) {
    const run::SubjobReport& report = whole.subjobs[index];
    const run::Subjob& subjob = job.subjobs[index];
    ++(report.failure ? failed : report.was_finished ? kept : written);
    if (report.failure) continue;
    if (report.resumed_pieces > 0) {
      print_row(
          "resumed",
          fmt::format("{} after {} of {}", subjob.output.string(), report.resumed_pieces,
                      counted(report.schedule.earlier_pieces + report.schedule.count(), "piece")));
    }
    if (report.was_finished && !job.is_batch)
      print_row("resumed", subjob.output.string() + " was finished already");
    if (report.was_finished || written > most_listed) continue;
    print_row(label, fmt::format("{} ({} {}, {} float{})", subjob.output.string(), job.dataset,
                                 format_shape(report.result_shape),
                                 report.element.is_complex ? "complex" : "real",
                                 report.element.is_double ? 64 : 32));
    if (!subjob.preview.empty()) print_row(label, subjob.preview.string());
    for (const std::string& finding : report.findings) print_row("found", finding);
  }
  if (written > most_listed) print_row(label, fmt::format("and {} more", written - most_listed));
  if (!job.is_batch) return;
  print_row("files", fmt::format("{} {}, {} finished earlier, {} failed", written,
                                 dry_run ? "to do" : "done", kept, failed));
}

}  // namespace

void print_summary(const run::Job& job, const run::JobReport& report, bool dry_run,
                   double seconds) {
  const auto first = std::ranges::find_if(
      report.subjobs, [](const run::SubjobReport& subjob) { return !subjob.failure; });
  if (first == report.subjobs.end()) return;
  print_plan(job, report, *first);
  if (!dry_run) print_timings(report, seconds);
  print_files(job, report, dry_run);
  std::fflush(stdout);
}

}  // namespace nufft::app
