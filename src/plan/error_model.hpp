// What error to expect of a window and a fine grid, for types 1 and 2.
//
// The error has two parts. Aliasing comes from the window's spectrum beyond the fine grid, and
// falls exponentially with the width. Rounding is magnified where deconvolution divides by small
// numbers, so it grows with the width on a tight grid. docs/conventions.md has the formulas.

#pragma once

#include <cstdint>

#include "nufft/options.hpp"
#include "nufft/points.hpp"
#include "plan/cost_model.hpp"
#include "plan/grid_plan.hpp"

namespace nufft {

/// Calls `visit(value)` for each axis, and `compute(axis)` only where it differs from the one
/// before.
template <typename Compute, typename Visit>
void for_each_axis(const GridPlan& plan, const Compute& compute, const Visit& visit) {
  auto value = compute(plan.axes[0]);
  visit(value);
  for (int index = 1; index < plan.dimensions; ++index) {
    const GridAxis& axis = plan.axes[index];
    const GridAxis& before = plan.axes[index - 1];
    if (axis.modes != before.modes || axis.cells != before.cells) value = compute(axis);
    visit(value);
  }
}

/// Aliasing, with its safety margin, and rounding that deconvolution magnifies, as one error.
double combined_error(double aliasing, double magnification, int dimensions, bool is_double);

/// The relative l2 error to expect of a plan, with its safety margin. With `strict`, its aliasing
/// part is a bound that holds for every mode and every position of the points.
double predict_error(const GridPlan& plan, bool is_double, bool strict);

/// That error where each point also moves by half of `quantum` cells along every axis, as all
/// points of a lattice may.
double with_moved_points(double error, const GridPlan& plan, double quantum, bool strict);

/// A number below `predict_error`, and a thousand times quicker to find.
double optimistic_error(const GridPlan& plan);

/// By how much a result with only so many independent numbers may miss its expected error. The
/// error of each number is random: over thousands it averages out, but over a handful it can be
/// several times what is expected. It is 1 from 1024 numbers on.
double chance_margin(std::int64_t independent_numbers);

/// `Workload::occupied_cells` of points in host memory, from a sample of their first set.
std::int64_t count_occupied_cells(const Points& points, const Options& options);

}  // namespace nufft
