// Chooses the two windows and the two grids of a type 3. Their errors add, and the first grid's
// size sets the second's, so they are searched in pairs: the cheapest pair that keeps the tolerance
// and fits in memory is taken, unless summing every term is cheaper still.

#include "plan/type3_planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "nufft/errors.hpp"
#include "plan/planner.hpp"
#include "plan/type3_windows.hpp"

namespace nufft {
namespace {

/// Beyond this many cycles, `fractional_turns` no longer holds a phase to 1e-16.
constexpr double max_phase_cycles = 0x1p48;
/// An axis whose phases differ by fewer cycles than this needs no grid.
constexpr double negligible_cycles = 1e-17;
/// More cells than any memory holds, and few enough that no count overflows.
constexpr double max_cells = 0x1p46;

/// A transform of up to this many points and unoversampled cells takes a few milliseconds on one
/// core, which is about what a thorough search takes.
constexpr double quick_size = 1 << 16;

/// The most terms that are summed directly for want of a grid: some seconds' work.
double affordable_terms(const Hardware& hardware) { return hardware.is_gpu ? 0x1p38 : 0x1p32; }

struct Problem {
  const Options& options;
  const Cloud& sources;
  const Cloud& targets;
  DoubleDouble unit;  ///< Cycles per unit of t.x.
  Workload spreading_work;
  Workload evaluation_work;
  std::vector<int> axes{};  ///< Those that need a grid; at least one.

  [[nodiscard]] double terms() const {
    return static_cast<double>(sources.count) * static_cast<double>(targets.count);
  }
  /// Kept from zero, so that the step between cells is finite.
  [[nodiscard]] double target_reach(int axis) const {
    return std::max(targets.reach[axis], 1e-150);
  }
  /// The cells that the sources span without oversampling.
  [[nodiscard]] double span(int axis) const {
    return 4 * unit.high * (sources.reach[axis] * target_reach(axis));
  }
};

void require_resolvable_phases(const Options& options, const Cloud& sources, const Cloud& targets) {
  const auto maps = source_maps(options, sources.dimensions);
  for (int axis = 0; axis < sources.dimensions; ++axis) {
    const double source = std::fabs(sources.centre[axis] - maps[axis].origin) + sources.reach[axis];
    const double target = std::fabs(targets.centre[axis]) + targets.reach[axis];
    if (!(source * target * maps[axis].cycles_per_unit.high <= max_phase_cycles)) {
      throw InputError(
          fmt::format("on axis {}, points reach {:g} and targets {:g}, a phase of over 2^48 "
                      "cycles; check the units or set origin",
                      axis, source, target));
    }
  }
}

std::vector<int> gridded_axes(const Problem& problem) {
  std::vector<int> axes;
  for (int axis = 0; axis < problem.sources.dimensions; ++axis) {
    if (problem.span(axis) > negligible_cycles) axes.push_back(axis);
  }
  if (axes.empty()) axes.push_back(0);
  return axes;
}

Problem pose_problem(const Options& options, const Cloud& sources, const Cloud& targets,
                     const Type3Workload& workload) {
  require_resolvable_phases(options, sources, targets);
  Problem problem{.options = options,
                  .sources = sources,
                  .targets = targets,
                  .unit = source_maps(options, sources.dimensions)[0].cycles_per_unit,
                  .spreading_work = {workload.is_double, workload.sources, 1, options.batch},
                  .evaluation_work = {workload.is_double, workload.targets, 1, options.batch}};
  problem.axes = gridded_axes(problem);
  return problem;
}

/// Cycles per cell, per unit of a target: the farthest one lies at 1 / (2 oversampling).
double target_step(const Problem& problem, int axis, const WindowChoice& window) {
  return 0.5 / (window.oversampling * problem.target_reach(axis));
}

GridPlan spreading_plan(const Problem& problem, const WindowChoice& window) {
  GridPlan plan{.width = window.width, .sign = problem.options.sign};
  for (const int axis : problem.axes) {
    // No window may wrap round, since the cells are modes to the next stage.
    const double least = window.oversampling * problem.span(axis) + window.width + 1;
    const double cells = std::max(2 * std::ceil(least / 2), 2.0 * window.width);
    const DoubleDouble cells_per_unit =
        multiply(problem.unit, divide(1, target_step(problem, axis, window)));
    plan.axes[plan.dimensions++] = {
        .coordinate = axis,
        .cells = static_cast<std::int64_t>(cells),
        .beta = window.beta,
        .map = {problem.sources.centre[axis], multiply(cells_per_unit, divide(1, cells))}};
  }
  return plan;
}

GridPlan evaluation_plan(const Problem& problem, const GridPlan& spreading,
                         const WindowChoice& first, const WindowChoice& window) {
  GridPlan plan{.dimensions = spreading.dimensions,
                .width = window.width,
                .sign = -spreading.sign,
                .mode_order = ModeOrder::fft};
  for (int index = 0; index < plan.dimensions; ++index) {
    const int axis = spreading.axes[index].coordinate;
    const auto modes = static_cast<double>(spreading.axes[index].cells);
    const std::int64_t cells = next_fft_size(std::max<std::int64_t>(
        std::llround(std::ceil(window.oversampling * modes)), 2 * window.width));
    plan.axes[index] = {
        .coordinate = axis,
        .modes = spreading.axes[index].cells,
        .cells = cells,
        .beta =
            choose_beta(window.width, static_cast<double>(cells) / modes, problem.options.strict),
        .map = {problem.targets.centre[axis], {target_step(problem, axis, first), 0}}};
  }
  return plan;
}

/// The coordinates, the weights, and a factor for each target. Where the targets are off centre,
/// also a phase and a shifted value for each source.
double point_bytes(const Problem& problem) {
  const int coordinates = 8 * problem.sources.dimensions;
  const int number = problem.spreading_work.complex_bytes();
  const bool shifts = problem.targets.centre != std::array<double, max_dimensions>{};
  return static_cast<double>(problem.spreading_work.points) *
             (coordinates + number / 2.0 + (shifts ? 2 * number : 0)) +
         static_cast<double>(problem.evaluation_work.points) * (coordinates + number);
}

void budget_memory(Type3Design& design, const Problem& problem, const Hardware& hardware,
                   double available_bytes) {
  const CostModel& model = cost_model(hardware);
  const Workload& work = problem.spreading_work;
  const Design evaluation = design_for_grid(design.evaluation, problem.evaluation_work, hardware,
                                            std::numeric_limits<double>::infinity());
  const Design least = design_for_grid(design.evaluation, problem.evaluation_work, hardware, 0);
  const double first_bytes =
      least.memory_bytes + point_bytes(problem) +
      model.point_bytes(design.spreading, work, hardware) +
      2 * static_cast<double>(model.layout(design.spreading, work.is_double).grid_pitch) *
          work.complex_bytes();
  // Every further vector of a pass takes less than the first.
  const double fitting =
      std::min(static_cast<double>(evaluation.vectors_per_pass), available_bytes / first_bytes);
  design.vectors_per_pass = static_cast<std::int64_t>(std::max(1.0, fitting));
  design.memory_bytes = first_bytes * static_cast<double>(design.vectors_per_pass);
}

/// The time that the sources add to a transform on the first grid.
double spreading_seconds(const GridPlan& spreading, const Problem& problem,
                         const Hardware& hardware) {
  const CostModel& model = cost_model(hardware);
  Workload idle = problem.spreading_work;
  idle.points = 0;
  return model.gridding_seconds(spreading, problem.spreading_work, hardware) -
         model.gridding_seconds(spreading, idle, hardware);
}

/// The time of all that follows the spreading.
double evaluation_seconds(const Type3Design& design, const Problem& problem,
                          const Hardware& hardware) {
  const CostModel& model = cost_model(hardware);
  Workload idle = problem.spreading_work;
  idle.points = 0;
  // The first grid is only written and read, which takes a quarter of an FFT's time per cell.
  const double grid_share = 0.25 * static_cast<double>(design.spreading.cell_count()) /
                            static_cast<double>(design.evaluation.cell_count());
  return grid_share * model.gridding_seconds(design.evaluation, idle, hardware) +
         model.gridding_seconds(design.evaluation, problem.evaluation_work, hardware);
}

struct PairSearch {
  std::optional<Type3Design> best;  ///< Of those that keep the tolerance and fit.
  double seconds = std::numeric_limits<double>::infinity();
  std::optional<Type3Design> smallest;  ///< Of those that keep the tolerance.
  double least_error = std::numeric_limits<double>::infinity();
};

std::vector<WindowChoice> windows_for(const Problem& problem, Effort effort) {
  double least_span = HUGE_VAL;
  for (const int axis : problem.axes) least_span = std::min(least_span, problem.span(axis));
  return rate_windows(problem.options, problem.spreading_work.is_double, problem.sources,
                      problem.targets, problem.axes, least_span, effort);
}

/// Infinite for a pair that the options rule out. The option `oversampling` is the FFT's; the first
/// grid's oversampling makes up for it.
double pair_error(const Problem& problem, const WindowChoice& first, const WindowChoice& second) {
  if (problem.options.oversampling > 0 && second.oversampling != problem.options.oversampling)
    return HUGE_VAL;
  return predict_type3_error(first, second, static_cast<int>(problem.axes.size()),
                             problem.spreading_work.is_double);
}

/// The `predicted_error` of both stages, by which a GPU chooses its arithmetic in single precision.
/// Dividing by the first window's transform magnifies their errors. The limit rules out coarse
/// sums.
double stage_error(const Problem& problem, const WindowChoice& first) {
  if (problem.spreading_work.is_double) return 0;
  return std::min(problem.options.tolerance / std::max(first.spreading.magnification, 1.0), 1e-5);
}

PairSearch search_designs(const Problem& problem, const Hardware& hardware, double available_bytes,
                          Effort effort) {
  const double tolerance = std::min(problem.options.tolerance, loosest_tolerance);
  const std::vector<WindowChoice> windows = windows_for(problem, effort);
  PairSearch search;
  for (const WindowChoice& first : windows) {
    GridPlan spreading = spreading_plan(problem, first);
    spreading.predicted_error = stage_error(problem, first);
    const double first_seconds = spreading_seconds(spreading, problem, hardware);
    int narrowest = max_width<double> + 1;
    for (const WindowChoice& second : windows) {
      const double error = pair_error(problem, first, second);
      search.least_error = std::min(search.least_error, error);
      if (error > tolerance) continue;
      // The windows come in order of oversampling, and a larger grid seldom pays unless its window
      // is narrower.
      if (effort == Effort::quick && second.width >= narrowest) continue;
      narrowest = second.width;
      Type3Design design{.spreading = spreading,
                         .source_centre = problem.sources.centre,
                         .target_centre = problem.targets.centre,
                         .predicted_error = error};
      design.evaluation = evaluation_plan(problem, design.spreading, first, second);
      design.evaluation.predicted_error = spreading.predicted_error;
      const double seconds = first_seconds + evaluation_seconds(design, problem, hardware);
      if (seconds >= search.seconds) continue;
      budget_memory(design, problem, hardware, available_bytes);
      if (!search.smallest || design.memory_bytes < search.smallest->memory_bytes)
        search.smallest = design;
      if (design.memory_bytes > available_bytes) continue;
      search.best = design;
      search.seconds = seconds;
    }
  }
  return search;
}

[[noreturn]] void refuse_grid(const Problem& problem, const std::vector<double>& cells,
                              double bytes, double available_bytes) {
  throw ResourceError(fmt::format(
      "the extents of the points and targets need a grid of at least {:.6g} cells and {} ({:.6g} "
      "bytes), but {} is available, and "
      "the direct sum has {:.3g} terms; split the points or targets into groups that lie closer "
      "together, or choose the backend \"direct\"",
      fmt::join(cells, " x "), format_bytes(bytes), bytes, format_bytes(available_bytes),
      problem.terms()));
}

Type3Design direct_design(const Problem& problem, double available_bytes) {
  const double bytes = point_bytes(problem);
  require_memory("summing over the points and targets", bytes, available_bytes);
  return {.gridding = false, .memory_bytes = bytes};
}

/// Whether a grid would fit if the points and targets came in smaller pieces.
bool grid_alone_fits(Problem problem, const PairSearch& search, const Hardware& hardware,
                     double available_bytes) {
  if (!search.smallest) return false;
  problem.spreading_work.points = least_type3_piece(problem.sources.count);
  problem.evaluation_work.points = least_type3_piece(problem.targets.count);
  Type3Design design = *search.smallest;
  budget_memory(design, problem, hardware, 0);
  // With room for the values and coordinates that are read for a piece.
  return design.memory_bytes + 2 * point_bytes(problem) <= available_bytes;
}

bool sum_is_better(const Problem& problem, const PairSearch& search, const Hardware& hardware,
                   double available_bytes) {
  if (!search.best && !grid_alone_fits(problem, search, hardware, available_bytes))
    return problem.terms() <= affordable_terms(hardware);
  // Modes share most of their phasors, and targets none, so a term costs several times as much.
  const double seconds = 4 * cost_model(hardware).direct_seconds(problem.evaluation_work.points,
                                                                 problem.spreading_work, hardware);
  const Type3Design& design = search.best ? *search.best : *search.smallest;
  return seconds <= spreading_seconds(design.spreading, problem, hardware) +
                        evaluation_seconds(design, problem, hardware);
}

/// For when no grid fits.
[[noreturn]] void refuse(const Problem& problem, const PairSearch& search, const Hardware& hardware,
                         double available_bytes) {
  if (grid_alone_fits(problem, search, hardware, available_bytes)) {
    require_memory("type 3 over this many points and targets", search.smallest->memory_bytes,
                   available_bytes);
  }
  std::vector<double> cells;
  if (search.smallest) {
    const GridPlan& plan = search.smallest->evaluation;
    for (int axis = 0; axis < plan.dimensions; ++axis)
      cells.push_back(static_cast<double>(plan.axes[axis].cells));
    refuse_grid(problem, cells, search.smallest->memory_bytes, available_bytes);
  }
  if (std::isfinite(search.least_error)) {
    throw InputError(
        fmt::format("tolerance {:g} cannot be met by type 3 with this precision, width, "
                    "oversampling and strictness; the best that can is {:.1e}",
                    problem.options.tolerance, 1.05 * search.least_error));
  }
  double bytes = problem.spreading_work.complex_bytes();
  for (const int axis : problem.axes) bytes *= cells.emplace_back(std::ceil(problem.span(axis)));
  refuse_grid(problem, cells, bytes, available_bytes);
}

Options with_axes(Options options, std::size_t axes) {
  options.modes.assign(axes, 1);
  return options;
}

}  // namespace

void Cloud::enclose(int axis, double low, double high) {
  // A centre near the origin is taken as the origin: a slightly larger grid costs less than a pass
  // over the values to shift their phases.
  constexpr double near_origin = 0.01;
  const double middle = low / 2 + high / 2;
  centre[axis] = std::fabs(middle) <= near_origin * (high - middle) ? 0 : middle;
  reach[axis] = std::max(high - centre[axis], centre[axis] - low);
}

void validate_type3(const Options& options, bool is_double) {
  if (!options.modes.empty())
    throw InputError("type 3 has targets in place of modes; leave modes empty");
  if (!options.spacing.empty() || options.units == Units::cycles_per_fov) {
    throw InputError("type 3 has no modes to space; its units are \"radians\" or \"cycles\"");
  }
  if (options.external_workspace)
    throw InputError("type 3 holds its own workspace; leave external_workspace off");
  validate(with_axes(options, std::clamp<std::size_t>(options.origin.size(), 1, max_dimensions)),
           is_double);
}

std::array<CoordinateMap, max_dimensions> source_maps(const Options& options, int dimensions) {
  if (options.origin.size() > 1 && std::ssize(options.origin) != dimensions) {
    throw InputError(
        fmt::format("origin has {} numbers, but points have {} coordinates; give one, or one each",
                    options.origin.size(), dimensions));
  }
  return coordinate_maps(with_axes(options, dimensions));
}

Type3Design choose_type3_design(const Options& options, const Cloud& sources, const Cloud& targets,
                                const Type3Workload& workload, const Hardware& hardware,
                                double available_bytes) {
  const Problem problem = pose_problem(options, sources, targets, workload);
  if (options.compute.backend == Backend::direct || problem.terms() == 0)
    return direct_design(problem, available_bytes);

  double cells = 1;
  for (const int axis : problem.axes) cells *= std::max(1.0, problem.span(axis));
  const double growth = 2 * std::max(options.oversampling, 2.0);
  const bool countable = cells * std::pow(growth, problem.axes.size()) <= max_cells;
  const double size = static_cast<double>(options.batch) *
                      (cells + static_cast<double>(workload.sources + workload.targets));
  PairSearch search;
  if (size <= quick_size)
    search = search_designs(problem, hardware, available_bytes, Effort::quick);
  if (countable && !search.best) {
    search = search_designs(problem, hardware, available_bytes, Effort::thorough);
  }

  if (options.width == 0 && options.oversampling == 0 &&
      sum_is_better(problem, search, hardware, available_bytes)) {
    return direct_design(problem, available_bytes);
  }
  if (!search.best) refuse(problem, search, hardware, available_bytes);
  return *search.best;
}

bool can_keep_type3_tolerance(const Options& options, const Cloud& sources, const Cloud& targets,
                              bool is_double) {
  if (!is_within_precision(options, is_double)) return false;
  if (options.compute.backend == Backend::direct || sources.count == 0 || targets.count == 0)
    return true;
  const Problem problem =
      pose_problem(options, sources, targets, {is_double, sources.count, targets.count});
  const std::vector<WindowChoice> windows = windows_for(problem, Effort::thorough);
  return std::ranges::any_of(windows, [&](const WindowChoice& first) {
    return std::ranges::any_of(windows, [&](const WindowChoice& second) {
      return pair_error(problem, first, second) <= options.tolerance;
    });
  });
}

PlanInfo describe(const Type3Design& design, const Options& options, int dimensions,
                  const Hardware& hardware) {
  Design shown{
      .grid = design.evaluation, .gridding = design.gridding, .memory_bytes = design.memory_bytes};
  shown.grid.width = design.spreading.width;
  shown.grid.predicted_error = design.predicted_error;
  for (int axis = 0; axis < shown.grid.dimensions; ++axis)
    shown.grid.axes[axis].beta = design.spreading.axes[axis].beta;
  return describe(shown, with_axes(options, dimensions), hardware);
}

}  // namespace nufft
