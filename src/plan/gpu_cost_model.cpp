// Estimates the time and the memory of a transform on the GPU, so that the planner can compare
// windows and grids without running them. The time is a cost for each point, which follows the
// kernel that would run, plus a cost for each cell of the fine grid.
//
// The numbers are fitted on an H100, to the mean time of types 1 and 2 in `nufft bench --suite
// plans`: about a dozen pairs of width and grid for each of 25 problems, and some twenty more of
// their kinds. Other cards scale by their multiprocessors and their speed in double precision. The
// costs of halves are fitted to the widths of eight rows of the suites `gpu` and `jobs`, and those
// of strips on an H200.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/cost_model.hpp"
#include "plan/gpu_fft.hpp"
#include "plan/gpu_policy.hpp"

namespace nufft {
namespace gpu_costs {
namespace {

/// One clock cycle of one multiprocessor, where all are at work.
double cycle_seconds(const Hardware& hardware) {
  return 0.5e-9 / std::max(hardware.multiprocessors, 1);
}
/// A picosecond of an H100's memory.
double memory_seconds(const Hardware& hardware) { return cycle_seconds(hardware) / 3.8; }

double double_penalty(const Hardware& hardware) { return hardware.fast_double ? 1 : 16; }

/// Picoseconds for one grid. Each pass reads and writes its lines, of which the last pass on an
/// axis keeps only the modes. In between, each stage of butterflies costs a trip through shared
/// memory.
double fft_picoseconds(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  const double stage_cost = workload.is_double ? (hardware.fast_double ? 2.87 : 20) : 1.4;
  auto cells = static_cast<double>(plan.cell_count());
  double cost = 0;
  for (int index = plan.dimensions - 1; index >= 0; --index) {
    const GridAxis& axis = plan.axes[index];
    const double kept = static_cast<double>(axis.modes) / static_cast<double>(axis.cells);
    const int passes = index == 0 ? count_slowest_passes(plan, workload.is_double, hardware) : 1;
    cost += cells * (0.204 * workload.complex_bytes() * (2 * passes - 1 + kept) +
                     stage_cost * std::max(count_fft_stages(axis.cells), 2 * passes));
    cells *= kept;
  }
  if (plan.dimensions == 1) return cost;
  // Rows that start within a cache line cost the slower axes more requests. Those that start within
  // a sector cost more still.
  const std::int64_t row_bytes = plan.axes[plan.dimensions - 1].cells * workload.complex_bytes();
  const auto alignment = static_cast<double>(std::gcd(row_bytes, 128));
  return cost * (1 + 0.033 * std::log2(64 / alignment) + (alignment < 32 ? 0.12 : 0));
}

/// Small grids go together until they fill the card. Larger ones go in groups that share the work
/// on each window, while those take little of its memory.
std::int64_t quickest_pass(const GridPlan& plan) {
  const std::int64_t groups = (std::int64_t{1} << 24) / plan.cell_count() / group_vectors;
  return groups > 0 ? groups * group_vectors
                    : std::clamp<std::int64_t>((std::int64_t{1} << 26) / plan.cell_count(), 1,
                                               group_vectors);
}

/// What a frugal plan aims to stay within: 1.3 times the least that the usual method holds for one
/// vector. That is 8 bytes for each point, and a grid that is oversampled twice in 1D and 1.25
/// times elsewhere. Any plan may hold 40 MiB.
double frugal_bytes(const GridPlan& plan, const Workload& workload) {
  const double cells_per_mode = plan.dimensions == 1 ? 2 : std::pow(1.25, plan.dimensions);
  const double usual_bytes =
      cells_per_mode * static_cast<double>(plan.mode_count()) * workload.complex_bytes() +
      8 * static_cast<double>(workload.points);
  return std::max(1.3 * usual_bytes, 40 * 0x1p20);
}

double grid_bytes(const GridPlan& plan, const Workload& workload) {
  return static_cast<double>(plan.cell_count()) * workload.complex_bytes();
}

double record_bytes(int point_words, const Workload& workload) {
  return (point_words * workload.complex_bytes() / 2.0 + 4) * static_cast<double>(workload.points) /
         workload.sharing_partitions;
}

std::int64_t frugal_pass(const GridPlan& plan, const Workload& workload) {
  const int words = plan.is_stack() ? 2 : make_tiling(plan, workload.is_double).point_words;
  return static_cast<std::int64_t>(
      (frugal_bytes(plan, workload) - record_bytes(words, workload)) /
      (grid_bytes(plan, workload) + static_cast<double>(workload.crowd_bytes)));
}

std::int64_t vectors_per_pass(const GridPlan& plan, const Workload& workload,
                              const Hardware& /*hardware*/) {
  const std::int64_t quickest = quickest_pass(plan);
  if (!workload.is_frugal) return quickest;
  const std::int64_t most = std::clamp<std::int64_t>(frugal_pass(plan, workload), 1, quickest);
  return most < group_vectors || most >= workload.batch ? most
                                                        : most / group_vectors * group_vectors;
}

/// Whether memory bears on the choice of a plan. Where bits must repeat, that choice must not
/// depend on the batch or on a limit.
bool chooses_frugally(const Workload& workload, const Hardware& hardware) {
  return workload.is_frugal && workload.sets == 1 && !hardware.deterministic;
}

/// The vectors of one pass, as far as they bear on the choice of a plan.
std::int64_t costed_pass(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  return chooses_frugally(workload, hardware)
             ? vectors_per_pass(plan, workload, hardware)
             : std::max<std::int64_t>(workload.batch, group_vectors);
}

/// A factor on the time, with which a frugal plan gives up as much as an eighth of its speed for a
/// grid that keeps it within its memory. Only in 3D do plans of about one speed differ much in
/// that.
double memory_surcharge(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  if (plan.dimensions < 3 || !chooses_frugally(workload, hardware)) return 1;
  constexpr int packed_words = 2;
  const double bytes = grid_bytes(plan, workload) + record_bytes(packed_words, workload);
  return std::clamp(bytes / frugal_bytes(plan, workload), 1.0, 1.125);
}

/// Multiprocessor cycles for each point, where a step of a tile has this many on average.
double point_cycles(const GridPlan& plan, const Tiling& tiling, double step_points,
                    std::int64_t pass, const Workload& workload, const Hardware& hardware) {
  const bool is_double = workload.is_double;
  // Windows narrower than their capacity are staged by a slower loop.
  const double window =
      plan.dimensions * plan.width * tiling.capacity * (plan.width == tiling.capacity ? 1 : 1.5);
  const double cells = tiling.shape.cells_x() * tiling.shape.cells_y() * tiling.shape.planes();
  const bool tensor_tiles = uses_tensor_tiles(plan, is_double, hardware);
  if (!tensor_tiles && !uses_halves(plan, is_double, hardware)) {
    return 6 + (is_double ? double_penalty(hardware) * (0.017 * window + 0.062 * cells)
                          : 0.009 * window + 0.034 * cells);
  }
  /// For each cell of the tile: with a point, and for the steps and slots that have none.
  struct CellCycles {
    double busy, idle;
  };
  CellCycles cell =
      plan.dimensions == 2 && is_double ? CellCycles{0.0099, 0.021} : CellCycles{0, 0.063};
  if (plan.dimensions == 2 && tiling.shape.warps() > 1) cell.busy = 0.013;
  if (plan.dimensions == 3) {
    // The largest tile leaves too few registers for the rest.
    cell = !tensor_tiles                          ? CellCycles{0.0115, 0.030}
           : tiling.capacity == max_width<double> ? CellCycles{0.0427, 0.038}
                                                  : CellCycles{0.0197, 0.044};
    if (uses_coarse_sums(plan, is_double, hardware)) cell.busy = 0.0085;
    // A step of halves costs as much however few planes the tile has.
    if (!tensor_tiles) cell.idle *= 8.0 / tiling.shape.planes();
  }
  const double idle_slots = std::min(4.2 / std::max(step_points, 1e-9), 2.2);
  // The kernels for a batch share each window among vectors, which leaves the work on its cells.
  const std::int64_t sharing = std::min<std::int64_t>(pass, group_vectors);
  const bool has_groups = plan.dimensions == 2 && !is_double && workload.batch >= group_vectors &&
                          is_dense_in_2d(step_points) && !hardware.deterministic;
  const bool shares_halves =
      has_groups && fills_group(sharing) && uses_halves(plan, is_double, hardware);
  const bool shares_strips = has_groups && sharing == group_vectors;
  // A group takes as long when it is short.
  const double waste = group_vectors / static_cast<double>(sharing);
  const double base = shares_halves   ? waste * (3.2 + 0.15 * plan.width)
                      : shares_strips ? 1.2 + 0.055 * plan.width * plan.width
                                      : 5.2;
  if (shares_halves) cell.idle /= 2;
  return base + (is_double ? 0.028 * window : 0) + cells * (cell.busy + idle_slots * cell.idle);
}

/// For each cell, as a mean of both types. A crowd in double has type 1 sum the whole grid in fixed
/// point. A grid with few cells to a mode leaves the sums less of the tolerance, so that fewer
/// points make a crowd. Up to half of all jobs in 2D are taken to have one at their centre.
double crowd_picoseconds(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  // Only the widest windows allow so few cells, and `crowd_points` takes microseconds.
  if (plan.dimensions != 2 || plan.width < 14 || workload.points == 0 || hardware.deterministic)
    return 0;
  const double crowds = static_cast<double>(workload.points) / crowd_points(plan);
  return 12 * std::min(crowds / 20, 0.5);
}

double gridding_seconds(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  const Tiling tiling = make_tiling(plan, workload.is_double);
  const auto points = static_cast<double>(workload.points);
  const auto cells = static_cast<double>(tiling.grid_cells);
  const double step_points = tiling.points_per_step(points);

  const double overlap = static_cast<double>(tiling.shape.cells_x() * tiling.shape.cells_y()) /
                         (tiling.bin_x * tiling.bin_y);
  const double tile_cells = std::min(
      overlap * cells, points * tiling.shape.cells_x() * tiling.shape.cells_y() * plan.width);
  const double grid_seconds = (fft_picoseconds(plan, workload, hardware) +
                               crowd_picoseconds(plan, workload, hardware) * cells +
                               workload.complex_bytes() * (0.02 * cells + 0.055 * tile_cells)) *
                              memory_seconds(hardware);
  const std::int64_t pass = costed_pass(plan, workload, hardware);
  const double point_seconds = points *
                               point_cycles(plan, tiling, step_points, pass, workload, hardware) *
                               cycle_seconds(hardware);
  // Each further pass leaves the card partly idle as each of its kernels starts and ends.
  const std::int64_t passes = divide_up(workload.batch, pass);
  const double launch_seconds =
      6e-6 + 4.7e-6 * plan.dimensions + 27e-6 * static_cast<double>(passes - 1);
  const auto vectors = static_cast<double>(workload.sets * workload.batch);
  return (launch_seconds + vectors * (grid_seconds + point_seconds)) *
         memory_surcharge(plan, workload, hardware);
}

double direct_seconds(std::int64_t modes, const Workload& workload, const Hardware& hardware) {
  const double terms = static_cast<double>(modes) * static_cast<double>(workload.points) *
                       static_cast<double>(workload.sets * workload.batch);
  // One output is never shared among more than a block's threads.
  const double serial_seconds = 2e-9 * static_cast<double>(std::max(modes, workload.points));
  return 5e-6 +
         double_penalty(hardware) * std::max(4 * terms * cycle_seconds(hardware), serial_seconds);
}

double point_bytes(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  const double real_bytes = workload.complex_bytes() / 2.0;
  const auto sets = static_cast<double>(workload.sets);
  // Words, four arrays of the sort, weights, and the paged values.
  const double per_point = real_bytes * (plan.dimensions + (hardware.deterministic ? 4 : 3)) + 16.5;
  const double items = 12 * static_cast<double>(make_tiling(plan, workload.is_double).columns());
  constexpr double sort_bytes = 1 << 16;
  return sets * (per_point * static_cast<double>(workload.points) + items) + sort_bytes;
}

GridLayout layout(const GridPlan& plan, bool /*is_double*/) { return dense_layout(plan); }

}  // namespace
}  // namespace gpu_costs

const CostModel gpu_cost_model{gpu_costs::gridding_seconds, gpu_costs::direct_seconds,
                               gpu_costs::point_bytes, gpu_costs::vectors_per_pass,
                               gpu_costs::layout};

}  // namespace nufft
