#include "check/report.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace nufft::check {
namespace {

/// Orders errors so that a NaN is the largest.
double severity(double error) { return std::isnan(error) ? HUGE_VAL : error; }

}  // namespace

bool Comparison::missed() const {
  if (!difference) return false;
  if (!std::isfinite(difference->relative)) return true;
  if (!bound) return false;
  return *bound == 0 ? !difference->identical : !(difference->relative <= *bound);
}

void Report::add_result(Comparison result) {
  const auto known = std::ranges::find(results, result.name, &Comparison::name);
  if (known == results.end()) return results.push_back(std::move(result));
  const auto rank = [](const Comparison& one) {
    return std::tuple(one.missed(), one.difference ? severity(one.difference->relative) : -1);
  };
  if (rank(result) > rank(*known)) *known = std::move(result);
}

const Comparison* Report::first_miss() const {
  for (const auto* list : {&stages, &results}) {
    const auto miss = std::ranges::find_if(*list, &Comparison::missed);
    if (miss != list->end()) return &*miss;
  }
  return nullptr;
}

std::optional<double> Report::error(Pair pair) const {
  std::optional<double> largest;
  for (const Comparison& result : results) {
    if (result.pair != pair || !result.difference) continue;
    const double relative = result.difference->relative;
    if (!largest || severity(relative) > severity(*largest)) largest = relative;
  }
  return largest;
}

std::optional<double> Report::speed_up() const {
  if (!cpu_timing || !gpu_timing || gpu_timing->compute_seconds <= 0) return std::nullopt;
  return cpu_timing->compute_seconds / gpu_timing->compute_seconds;
}

}  // namespace nufft::check
