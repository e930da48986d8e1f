// Chooses the window's width and the fine grid for types 1 and 2. A wider window and a larger grid
// both lower the error, but the first costs time for each point and the second for each cell. So
// every pair that might keep the tolerance is timed by the backend's cost model, and the cheapest
// one that passes the error model and fits in memory is taken.

#include "plan/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "core/recent_values.hpp"
#include "math/kaiser_bessel.hpp"
#include "nufft/errors.hpp"
#include "plan/gpu_policy.hpp"

namespace nufft {
namespace {

constexpr double least_oversampling = 1.125;
/// More modes than any memory holds, and few enough that no count of cells overflows.
constexpr double max_modes = 0x1p46;

/// The grids worth trying, from the smallest up. The longest axis steps through the FFT sizes.
std::vector<GridPlan> grid_ladder(const Options& options) {
  GridPlan plan = outline(options);
  const auto longest = static_cast<double>(std::ranges::max(options.modes));
  std::vector<GridPlan> ladder;
  double oversampling = options.oversampling > 0 ? options.oversampling : least_oversampling;
  for (;;) {
    const std::int64_t length =
        next_fft_size(std::llround(std::ceil(oversampling * longest - 1e-6)));
    if (options.oversampling == 0) oversampling = static_cast<double>(length) / longest;
    for (int axis = 0; axis < plan.dimensions; ++axis) {
      const std::int64_t modes = plan.axes[axis].modes;
      const double least = std::ceil(oversampling * static_cast<double>(modes) - 1e-6);
      plan.axes[axis].cells = next_fft_size(std::max<std::int64_t>(std::llround(least), modes + 1));
    }
    ladder.push_back(plan);
    if (options.oversampling > 0 || oversampling >= max_useful_oversampling) return ladder;
    oversampling = static_cast<double>(length + 1) / longest;
  }
}

GridPlan with_width(GridPlan plan, int width, bool strict) {
  plan.width = width;
  for (int index = 0; index < plan.dimensions; ++index) {
    GridAxis& axis = plan.axes[index];
    if (axis.cells < 2 * width) axis.cells = next_fft_size(2 * width);
    axis.beta = choose_beta(width, axis.oversampling(), strict);
  }
  return plan;
}

/// With its predicted error. A GPU packs the points where that adds little to it.
GridPlan with_error(GridPlan plan, double tolerance, bool strict, bool is_double,
                    const Hardware& hardware) {
  double error = predict_error(plan, is_double, strict);
  const double packed_error = with_moved_points(error, plan, packed_quantum(is_double), strict);
  if (hardware.is_gpu && plan.dimensions == 3 && packed_error <= std::min(1.1 * error, tolerance)) {
    plan.position_quantum = packed_quantum(is_double);
    error = packed_error;
  }
  plan.predicted_error =
      std::max(error, room_for_tensor_cores(plan, tolerance, is_double, hardware));
  return plan;
}

struct Candidate {
  double seconds;
  int width;
  int rung;
};

std::pair<int, int> width_range(const Options& options, bool is_double) {
  if (options.width > 0) return {options.width, options.width};
  return {min_width, is_double ? max_width<double> : max_width<float>};
}

/// The pairs of width and grid that may keep the tolerance, cheapest first.
std::vector<Candidate> rank_candidates(const Options& options, const std::vector<GridPlan>& ladder,
                                       double tolerance, const Workload& workload,
                                       const Hardware& hardware) {
  std::vector<Candidate> candidates;
  const auto [narrowest, widest] = width_range(options, workload.is_double);
  for (int width = narrowest; width <= widest; ++width) {
    for (int rung = static_cast<int>(ladder.size()) - 1; rung >= 0; --rung) {
      GridPlan plan = with_width(ladder[rung], width, options.strict);
      if (optimistic_error(plan) > tolerance) break;
      plan.predicted_error = tolerance;
      candidates.push_back(
          {cost_model(hardware).gridding_seconds(plan, workload, hardware), width, rung});
    }
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::seconds);
  return candidates;
}

/// The least error that any width gives on this grid, or the first that is within the tolerance.
double least_error(const Options& options, const GridPlan& largest_grid, bool is_double) {
  double best = std::numeric_limits<double>::infinity();
  const auto [narrowest, widest] = width_range(options, is_double);
  for (int width = widest; width >= narrowest && best > options.tolerance; --width) {
    const GridPlan plan = with_width(largest_grid, width, options.strict);
    best = std::min(
        best, std::max(predict_error(plan, is_double, options.strict), optimistic_error(plan)));
  }
  return best;
}

[[noreturn]] void refuse_tolerance(const Options& options, const GridPlan& largest_grid,
                                   bool is_double) {
  const double best = least_error(options, largest_grid, is_double);
  std::vector<std::string> limits;
  if (options.width > 0) limits.push_back(fmt::format("width = {}", options.width));
  if (options.oversampling > 0)
    limits.push_back(fmt::format("oversampling = {}", options.oversampling));
  if (options.strict) limits.emplace_back("strict = true");
  if (!is_double) limits.emplace_back("single precision");
  throw InputError(fmt::format("tolerance {:g} cannot be met{}{}; the best that can is {:.1e}",
                               options.tolerance, limits.empty() ? "" : " with ",
                               fmt::join(limits, " and "), 1.05 * best));
}

[[noreturn]] void refuse_memory(const Options& options, double needed, double available,
                                std::string_view advice = "use fewer modes, a looser tolerance") {
  throw ResourceError(fmt::format(
      "a transform with modes {} needs at least {} ({:.0f} bytes), but {} is available; {} or more "
      "memory",
      format_shape(options.modes), format_bytes(needed), needed, format_bytes(available), advice));
}

[[noreturn]] void refuse_design(const Options& options, const Design& least,
                                const Workload& workload, Hardware hardware, double available) {
  const int threads = std::exchange(hardware.threads, 1);
  if (least.gridding &&
      design_for_grid(least.grid, workload, hardware, available).memory_bytes <= available) {
    refuse_memory(options, least.memory_bytes, available,
                  fmt::format("each of its {} threads has buffers, so use fewer threads", threads));
  }
  refuse_memory(options, least.memory_bytes, available);
}

/// The workload for both types, with its number of points moved to the middle of its octave.
Workload typical(const Options& options, Workload workload) {
  workload.type = 0;
  if (options.expected_points > 0) workload.points = options.expected_points;
  const auto octave = std::bit_floor(static_cast<std::uint64_t>(workload.points));
  workload.points = static_cast<std::int64_t>(octave + octave / 4);
  return workload;
}

Design direct_design(const Options& options, const Workload& workload, Design design) {
  design.gridding = false;
  design.memory_bytes = static_cast<double>(workload.points) * static_cast<double>(workload.sets) *
                        static_cast<double>(8 * (options.modes.size() + 1));
  return design;
}

struct Search {
  std::optional<Design> best{};      ///< Of those that keep the tolerance and fit.
  std::optional<Design> smallest{};  ///< Of those that keep the tolerance.
};

Search search_designs(const Options& options, const std::vector<GridPlan>& ladder, double tolerance,
                      const Workload& workload, const Hardware& hardware, double available_bytes) {
  const Workload planned = typical(options, workload);
  const bool must_grid = options.width > 0 || options.oversampling > 0;
  const double direct_seconds =
      options.compute.backend == Backend::direct ? 0
      : must_grid ? std::numeric_limits<double>::infinity()
                  : cost_model(hardware).direct_seconds(ladder[0].mode_count(), planned, hardware);
  Search search;
  for (const Candidate& candidate :
       rank_candidates(options, ladder, tolerance, planned, hardware)) {
    const GridPlan plan = with_width(ladder[candidate.rung], candidate.width, options.strict);
    Design design = design_for_grid(plan, workload, hardware, available_bytes);
    if (direct_seconds <= candidate.seconds) design = direct_design(options, workload, design);
    if (search.smallest && design.memory_bytes >= search.smallest->memory_bytes) continue;
    design.grid = with_error(plan, tolerance, options.strict, workload.is_double, hardware);
    if (design.grid.predicted_error > tolerance) continue;
    if (design.memory_bytes <= available_bytes) return {.best = design};
    search.smallest = design;
  }
  return search;
}

/// Aims below the tolerance where the result has few independent numbers, as far as the options
/// and the memory allow.
Design cheapest_design(const Options& options, const Workload& workload, const Hardware& hardware,
                       double available_bytes) {
  const std::vector<GridPlan> ladder = grid_ladder(options);
  std::int64_t independent = std::min(typical(options, workload).points, ladder[0].mode_count());
  if (workload.occupied_cells > 0) independent = std::min(independent, workload.occupied_cells);
  const double tolerance = std::min(options.tolerance, loosest_tolerance);
  // Below half the tightest tolerance, rounding would be all that is left to chase.
  double aim =
      std::max(tolerance / chance_margin(independent), tightest_tolerance(workload.is_double) / 2);
  for (;; aim = std::min(2 * aim, tolerance)) {
    const Search search = search_designs(options, ladder, aim, workload, hardware, available_bytes);
    if (search.best) return *search.best;
    if (aim < tolerance) continue;
    if (!search.smallest) refuse_tolerance(options, ladder.back(), workload.is_double);
    refuse_design(options, *search.smallest, workload, hardware, available_bytes);
  }
}

/// `cheapest_design` with all the memory that it would like, remembered from one plan to the next.
Design favourite_design(const Options& options, const Workload& workload, const Hardware& hardware,
                        double available_bytes) {
  const std::tuple key(options.modes, options.tolerance, options.strict, options.width,
                       options.oversampling, options.compute.backend == Backend::direct,
                       typical(options, workload), hardware);
  static auto& designs = RecentValues<std::remove_const_t<decltype(key)>, Design>::create(64);
  const auto known = designs.get(key, [&] {
    return cheapest_design(options, workload, hardware, std::numeric_limits<double>::infinity());
  });

  // The signs, units and scale are this plan's own.
  GridPlan plan = outline(options);
  plan.width = known->grid.width;
  plan.position_quantum = known->grid.position_quantum;
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    plan.axes[axis].cells = known->grid.axes[axis].cells;
    plan.axes[axis].beta = known->grid.axes[axis].beta;
  }
  Design design = design_for_grid(plan, workload, hardware, available_bytes);
  design.grid.predicted_error = known->grid.predicted_error;
  return known->gridding ? design : direct_design(options, workload, design);
}

}  // namespace

std::int64_t next_fft_size(std::int64_t least) {
  constexpr std::int64_t odd_parts[] = {1,   3,   5,   7,   9,   15,  21,  25,  27,  35,
                                        45,  49,  63,  75,  81,  105, 125, 135, 147, 175,
                                        189, 225, 243, 245, 315, 343, 375, 405, 441};
  // An axis this long takes its time in memory, whatever its factors. These narrow the gaps.
  constexpr std::int64_t long_odd_parts[] = {525, 567, 625, 675, 729, 735, 875, 945, 1125, 1215};
  std::int64_t best = std::numeric_limits<std::int64_t>::max();
  const auto consider = [&](std::int64_t odd) {
    const auto even = static_cast<std::uint64_t>(std::max<std::int64_t>(divide_up(least, odd), 2));
    best = std::min(best, odd * static_cast<std::int64_t>(std::bit_ceil(even)));
  };
  std::ranges::for_each(odd_parts, consider);
  if (least > 1 << 24) std::ranges::for_each(long_odd_parts, consider);
  return best;
}

GridPlan outline(const Options& options) {
  GridPlan plan{.sign = options.sign, .mode_order = options.mode_order, .scale = options.scale};
  const auto maps = coordinate_maps(options);
  for (int axis = 0; axis < std::ssize(options.modes); ++axis) {
    if (options.modes[axis] == 1) continue;
    plan.axes[plan.dimensions++] = {
        .coordinate = axis, .modes = options.modes[axis], .map = maps[axis]};
  }
  if (plan.dimensions == 0) plan.axes[plan.dimensions++].map = maps[0];
  return plan;
}

Design design_for_grid(const GridPlan& plan, const Workload& workload, const Hardware& hardware,
                       double available_bytes) {
  const CostModel& model = cost_model(hardware);
  // cuFFT may ask for a work area as large as the grids, and sums in fixed point take 16 bytes.
  const double grid_bytes = static_cast<double>(model.layout(plan, workload.is_double).grid_pitch) *
                            workload.complex_bytes() * static_cast<double>(workload.sets) *
                            (!hardware.is_gpu                                ? 1
                             : hardware.deterministic && !workload.is_double ? 3
                                                                             : 2);
  double fixed_bytes = model.point_bytes(plan, workload, hardware);
  for (const GridAxis& axis : plan.axes) {
    fixed_bytes += static_cast<double>(axis.modes) * workload.complex_bytes() / 4;
  }

  Design design{.grid = plan, .vectors_per_pass = workload.batch};
  // The vectors of several sets interleave, so such a batch cannot be cut into passes.
  if (workload.sets == 1) {
    const auto best = static_cast<double>(
        std::min(workload.batch, model.vectors_per_pass(plan, workload, hardware)));
    const double fitting = std::min(best, (available_bytes - fixed_bytes) / grid_bytes);
    design.vectors_per_pass = static_cast<std::int64_t>(std::max(1.0, fitting));
  }
  design.memory_bytes = fixed_bytes + grid_bytes * static_cast<double>(design.vectors_per_pass);
  return design;
}

Design choose_design(const Options& options, const Workload& workload, const Hardware& hardware,
                     double available_bytes) {
  validate(options, workload.is_double);
  const std::int64_t modes = checked_product(options.modes, "the modes");
  if (static_cast<double>(modes) > max_modes) {
    refuse_memory(options, static_cast<double>(modes) * workload.complex_bytes(), available_bytes);
  }
  const Design design = favourite_design(options, workload, hardware, available_bytes);
  if (design.memory_bytes <= available_bytes) return design;
  return cheapest_design(options, workload, hardware, available_bytes);
}

bool is_within_precision(const Options& options, bool is_double) {
  return options.tolerance >= tightest_tolerance(is_double) &&
         options.width <= (is_double ? max_width<double> : max_width<float>);
}

bool can_keep_tolerance(const Options& options, bool is_double) {
  if (!is_within_precision(options, is_double)) return false;
  // Too many modes are refused for their memory, in either precision.
  if (static_cast<double>(checked_product(options.modes, "the modes")) > max_modes) return true;
  return least_error(options, grid_ladder(options).back(), is_double) <= options.tolerance;
}

PlanInfo describe(const Design& design, const Options& options, const Hardware& hardware) {
  PlanInfo info{.backend = options.compute.backend == Backend::direct ? Backend::direct
                           : hardware.is_gpu                          ? Backend::gpu
                                                                      : Backend::cpu,
                .gridding = design.gridding,
                .width = design.grid.width,
                .fine_grid = Shape(options.modes.size(), 1),
                .beta = std::vector<double>(options.modes.size(), 0),
                .predicted_error = design.grid.predicted_error,
                .memory_bytes = static_cast<std::int64_t>(design.memory_bytes)};
  for (int index = 0; index < design.grid.dimensions; ++index) {
    const GridAxis& axis = design.grid.axes[index];
    info.fine_grid[axis.coordinate] = axis.cells;
    info.beta[axis.coordinate] = axis.beta;
  }
  return info;
}

}  // namespace nufft
