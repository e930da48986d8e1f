#include "bench/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "core/build_info.hpp"
#include "core/sizes.hpp"

namespace nufft::bench {
namespace {

using Json = nlohmann::ordered_json;

double execute_ratio(const Row& row) { return row.peer->execute / row.ours.execute; }
double total_ratio(const Row& row) {
  return row.peer_total / (row.ours.set_points + row.ours.execute);
}

/// A row counts only where it is as accurate as promised, and at least as accurate as the peer.
bool counts(const Row& row) {
  return row.peer && keeps_tolerance(row) && row.ours.error <= row.peer->error;
}

struct Ratios {
  int rows = 0;
  double mean = 0;  ///< Geometric.
  double least = INFINITY;
};

Ratios summarise(const SuiteResult& suite, double (*ratio)(const Row&)) {
  Ratios ratios;
  double logarithms = 0;
  for (const Row& row : suite.rows) {
    if (!counts(row)) continue;
    ++ratios.rows;
    logarithms += std::log(ratio(row));
    ratios.least = std::min(ratios.least, ratio(row));
  }
  ratios.mean = std::exp(logarithms / ratios.rows);
  return ratios;
}

std::string milliseconds(double seconds) {
  return seconds > 0 ? fmt::format("{:.3f}", 1e3 * seconds) : "-";
}

void print_timing(const std::string& label, const Timing& timing, const std::string& remark) {
  fmt::print("{:<58} {:>9} {:>8} {:>8.1e} {:>10}  {}{}{}\n", label, milliseconds(timing.execute),
             milliseconds(timing.set_points), timing.error,
             timing.bytes > 0 ? format_bytes(static_cast<double>(timing.bytes)) : "-",
             timing.method,
             timing.plan > 0 ? fmt::format("; {} ms with planning", milliseconds(timing.plan)) : "",
             remark);
}

Json to_json(const Timing& timing) {
  Json json{{"method", timing.method},
            {"execute_seconds", timing.execute},
            {"set_points_seconds", timing.set_points},
            {"error", timing.error},
            {"bytes", timing.bytes}};
  if (timing.plan > 0) json["with_planning_seconds"] = timing.plan;
  return json;
}

Json to_json(const Row& row) {
  Json json{{"name", row.name},
            {"tolerance", row.tolerance},
            {"within_tolerance", keeps_tolerance(row)},
            {"ours", to_json(row.ours)},
            {"peer", nullptr}};
  if (row.peer) {
    json["peer"] = to_json(*row.peer);
    json["execute_ratio"] = execute_ratio(row);
    json["total_ratio"] = total_ratio(row);
    json["counts"] = counts(row);
  }
  for (const auto& [name, figure] : row.figures) json[name] = figure;
  return json;
}

Json to_json(const Ratios& ratios) {
  return ratios.rows == 0
             ? Json()
             : Json{
                   {"rows", ratios.rows}, {"geometric_mean", ratios.mean}, {"least", ratios.least}};
}

}  // namespace

bool keeps_tolerance(const Row& row) {
  return row.ours.error <= (row.tolerance > 0 ? row.tolerance : INFINITY);
}

void print_heading(const std::string& suite) {
  fmt::print("\n{:<58} {:>9} {:>8} {:>8} {:>10}\n", "Suite " + suite + ", in ms", "execute",
             "points", "error", "memory");
}

void print_row(const Row& row) {
  std::string remark = keeps_tolerance(row) ? "" : "; MISSES ITS TOLERANCE";
  for (const auto& [name, figure] : row.figures) remark += fmt::format("; {} {:.3g}", name, figure);
  print_timing(row.name, row.ours, remark);
  if (row.peer) {
    print_timing(fmt::format("    cuFINUFFT takes {:.2f} times as long; {:.2f} with points",
                             execute_ratio(row), total_ratio(row)),
                 *row.peer, counts(row) ? "" : "; the row does not count");
  }
  std::fflush(stdout);
}

void print_summary(const SuiteResult& suite) {
  const Ratios execute = summarise(suite, execute_ratio);
  if (execute.rows == 0) return;
  const Ratios total = summarise(suite, total_ratio);
  fmt::print(
      "Over {} of {} rows, the geometric mean is {:.2f} times cuFINUFFT (least {:.2f}); with "
      "setting points, {:.2f} (least {:.2f}).\n",
      execute.rows, suite.rows.size(), execute.mean, execute.least, total.mean, total.least);
}

std::string describe_machine(const Compute& compute) {
  const auto host = open_device({.backend = Backend::cpu, .threads = compute.threads});
  std::string processor = fmt::format("{}, {} threads, {}", host->name(), host->hardware().threads,
                                      cpu::library_versions());
  const GpuSurvey& survey = survey_gpus();
  if (!survey.obstacle.empty()) return processor;
  return fmt::format("{}, CUDA {}, cuFFT {}; {}", survey.gpus.front().name, survey.runtime_version,
                     survey.cufft_version, processor);
}

std::string report_json(const std::vector<SuiteResult>& suites, const Compute& compute) {
  Json json{{"nufft_version", version_text},
            {"machine", describe_machine(compute)},
            {"suites", Json::object()}};
  for (const SuiteResult& suite : suites) {
    Json rows = Json::array();
    for (const Row& row : suite.rows) rows.push_back(to_json(row));
    json["suites"][suite.name] = {{"execute_ratio", to_json(summarise(suite, execute_ratio))},
                                  {"total_ratio", to_json(summarise(suite, total_ratio))},
                                  {"rows", rows}};
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace nufft::bench
