#include <algorithm>
#include <cmath>

#include "plan/cost_model.hpp"

namespace nufft {
namespace {

double gridding_seconds(const GridPlan& plan, const Workload& workload, const Hardware&) {
  const auto vectors = static_cast<double>(workload.sets * workload.batch);
  const double taps = std::pow(plan.width, plan.dimensions);
  const double per_point = static_cast<double>(workload.points) * (3e-11 + 3e-13 * taps);
  const double per_cell = static_cast<double>(plan.cell_count()) * workload.complex_bytes() * 3e-12;
  return 2e-5 + vectors * (per_point + per_cell);
}

double direct_seconds(std::int64_t modes, const Workload& workload, const Hardware&) {
  return 5e-6 + 2e-11 * static_cast<double>(modes) * static_cast<double>(workload.points) *
                    static_cast<double>(workload.sets * workload.batch);
}

double point_bytes(const GridPlan&, const Workload& workload, const Hardware&) {
  return static_cast<double>(workload.points * workload.sets) * (workload.is_double ? 56 : 40);
}

std::int64_t vectors_per_pass(const GridPlan& plan, const Workload&, const Hardware&) {
  return std::max<std::int64_t>(1, (std::int64_t{1} << 24) / plan.cell_count());
}

GridLayout layout(const GridPlan& plan, bool) { return dense_layout(plan); }

}  // namespace

const CostModel gpu_cost_model{gridding_seconds, direct_seconds, point_bytes, vectors_per_pass,
                               layout};

}  // namespace nufft
