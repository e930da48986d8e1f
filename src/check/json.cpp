#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "check/forms.hpp"

namespace nufft::check {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

/// Null means that something did not run, so what JSON has no number for is spelled out.
Json number(std::optional<double> value) {
  if (!value) return nullptr;
  if (std::isfinite(*value)) return *value;
  return std::isnan(*value) ? "nan" : "inf";
}

Json describe(const std::vector<Comparison>& comparisons) {
  Json list = Json::array();
  for (const Comparison& comparison : comparisons) {
    Json& entry = list.emplace_back();
    entry["name"] = comparison.name;
    for (const char* key :
         {"passed", "identical", "relative_l2", "worst", "worst_unit", "worst_at"})
      entry[key] = nullptr;
    entry["bound"] = number(comparison.bound);
    entry["basis"] = comparison.basis;
    if (!comparison.difference) continue;
    const Difference& found = *comparison.difference;
    entry["passed"] = !comparison.missed();
    entry["identical"] = found.identical;
    entry["relative_l2"] = number(found.relative);
    entry["worst"] = number(found.worst);
    entry["worst_unit"] = found.unit;
    entry["worst_at"] = found.where;
  }
  return list;
}

Json describe(const std::optional<Timing>& timing) {
  if (!timing) return nullptr;
  return {{"setup_seconds", timing->setup_seconds}, {"compute_seconds", timing->compute_seconds}};
}

Json describe(const Report& report) {
  const Sampling& sampling = report.sampling;
  const Comparison* miss = report.first_miss();
  Json json;
  json["passed"] = report.passed();
  json["tolerance"] = report.tolerance;
  json["errors"]["cpu_vs_exact"] = number(report.error(Pair::cpu_vs_exact));
  json["errors"]["gpu_vs_exact"] = number(report.error(Pair::gpu_vs_exact));
  json["errors"]["gpu_vs_cpu"] = number(report.error(Pair::gpu_vs_cpu));
  json["first_miss"] = miss != nullptr ? Json(miss->name) : Json();
  json["gpu_not_run"] = report.gpu_obstacle.empty() ? Json() : Json(report.gpu_obstacle);
  json["title"] = report.title;
  json["task"] = report.task;
  json["inputs"] = report.inputs;
  json["precision"] = report.is_double ? "double" : "single";
  json["plan"]["gridding"] = report.method.gridding;
  json["plan"]["width"] = report.method.width;
  json["plan"]["fine_grid"] = report.method.fine_grid;
  json["plan"]["beta"] = report.method.beta;
  for (const auto& [key, part, whole] :
       {std::tuple{"outputs", sampling.checked.outputs, sampling.whole.outputs},
        {"items", sampling.checked.items, sampling.whole.items},
        {"terms", sampling.checked.terms, sampling.whole.terms},
        {"files", sampling.files, sampling.all_files}}) {
    json["sampled"][key] = part;
    json["total"][key] = whole;
  }
  json["stages"] = describe(report.stages);
  json["results"] = describe(report.results);
  json["timings"]["cpu"] = describe(report.cpu_timing);
  json["timings"]["gpu"] = describe(report.gpu_timing);
  json["timings"]["speed_up"] = number(report.speed_up());
  json["notes"] = report.notes;
  return json;
}

std::string finish(Json json, const Machine& machine) {
  for (const auto& [name, value] : machine) json["machine"][name] = value;
  json["nufft_check_format"] = format_version;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string to_json(const Report& report, const Machine& machine) {
  return finish(describe(report), machine);
}

std::string to_json(std::span<const Report> cases, const Machine& machine) {
  Json json;
  json["passed"] = std::ranges::all_of(cases, &Report::passed);
  for (const Report& report : cases) json["cases"].push_back(describe(report));
  return finish(std::move(json), machine);
}

}  // namespace nufft::check
