// The costs are those of one core, whatever the number of threads: the choice of a plan must not
// depend on it, or the results would.
#include <algorithm>
#include <cmath>

#include "plan/cost_model.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft {
namespace {

constexpr double seconds_per_cycle = 1 / 3e9;

double vector_count(const Workload& workload) {
  return static_cast<double>(workload.sets) * static_cast<double>(workload.batch);
}

/// Cycles per cell of FFTW's estimated plans in single precision: each prime factor is a pass.
double line_cycles(std::int64_t cells) {
  struct Radix {
    int prime;
    double cycles;
  };
  double cycles = 1.5;  // Copying lines to a buffer and back.
  for (const Radix radix : {Radix{2, 0.35}, Radix{3, 0.85}, Radix{5, 1.1}, Radix{7, 1.5}}) {
    for (; cells % radix.prime == 0; cells /= radix.prime) cycles += radix.cycles;
  }
  return cycles;
}

/// The pruned FFT, and the passes of the grid through memory.
double grid_cycles(const GridPlan& plan, bool is_double) {
  double cells = 1;
  for (const GridAxis& axis : plan.axes) cells *= static_cast<double>(axis.cells);
  double cycles = cells * (plan.dimensions == 2 ? 5 : 8);
  for (int index = plan.dimensions - 1; index >= 0; --index) {
    const GridAxis& axis = plan.axes[index];
    cycles += cells * line_cycles(axis.cells);
    cells *= static_cast<double>(axis.modes) / static_cast<double>(axis.cells);
  }
  return is_double ? 1.8 * cycles : cycles;
}

double gridding_seconds(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  constexpr double cycles_per_call = 3000;
  constexpr double cycles_per_value = 12;  // Fetching it from the caller's order.
  const CpuTiling tiling =
      choose_cpu_tiling(plan, workload.is_double, workload.points, hardware.vector_bytes);
  const double point_cycles =
      static_cast<double>(workload.points) * (tiling.cycles_per_point + cycles_per_value);
  return seconds_per_cycle *
         (cycles_per_call +
          vector_count(workload) * (point_cycles + grid_cycles(plan, workload.is_double)));
}

double direct_seconds(std::int64_t modes, const Workload& workload, const Hardware& hardware) {
  // Points fill the lanes of vectors. Each needs a few phasors, then four FMAs a term.
  const double lanes = hardware.vector_bytes / 8.0;
  const double groups = std::ceil(static_cast<double>(workload.points) / lanes);
  const auto terms = static_cast<double>(modes);
  const double phasors = std::min(terms, 32.0) + terms / 16 + 2;
  const double blocks = std::ceil(static_cast<double>(workload.points) / 64);
  return seconds_per_cycle * (static_cast<double>(workload.sets) * groups * phasors * 30 +
                              vector_count(workload) * terms * (3 * groups + 15 * blocks));
}

double point_bytes(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  const CpuTiling tiling =
      choose_cpu_tiling(plan, workload.is_double, workload.points, hardware.vector_bytes);
  const double cell_bytes = workload.complex_bytes();
  const auto sets = static_cast<double>(workload.sets);
  const double points = sets * static_cast<double>(workload.points);
  const double tiles = sets * static_cast<double>(tiling.axes[0].tiles) *
                       static_cast<double>(tiling.axes[1].tiles) *
                       static_cast<double>(tiling.axes[2].tiles);
  // Coordinates, index and weight; the length of a run; and what sorting needs for a while.
  const double sorted = points * ((plan.dimensions + 2) * cell_bytes / 2 + 2) + 128 * tiles;
  const double gridders = std::min<double>(hardware.threads, 2 * tiles + points / 1024);
  const double tile_buffers =
      gridders * 2 * cell_bytes * static_cast<double>(tiling.buffer_cells());

  double longest = 0;
  for (const GridAxis& axis : plan.axes)
    longest = std::max(longest, static_cast<double>(axis.cells));
  double line_buffers = hardware.threads * 256 * (longest + 16);
  if (plan.dimensions == 1) {  // A long line is transformed as a matrix, through a second one.
    line_buffers = 2.5 * cell_bytes * longest + hardware.threads * 1024 * std::sqrt(longest);
  }
  return sorted + tile_buffers + line_buffers;
}

/// Several grids at a time while they fit in the cache, so that small ones keep all threads busy.
std::int64_t vectors_per_pass(const GridPlan& plan, const Workload& workload, const Hardware&) {
  constexpr double pass_bytes = 16 << 20;
  double bytes = workload.complex_bytes() * static_cast<double>(workload.sets);
  for (const GridAxis& axis : plan.axes) bytes *= static_cast<double>(axis.cells);
  const auto fitting = static_cast<std::int64_t>(pass_bytes / std::max(bytes, 1.0));
  return std::max<std::int64_t>(1, std::min(fitting, workload.batch));
}

/// Rows and planes take odd numbers of cache lines, so that a column spreads over all cache sets.
GridLayout layout(const GridPlan& plan, bool is_double) {
  const std::int64_t line = is_double ? 4 : 8;
  GridLayout result;
  std::int64_t pitch = 1;
  for (int axis = plan.dimensions - 1; axis >= 0; --axis) {
    result.pitch[axis] = pitch;
    const std::int64_t cells = checked_product({pitch, plan.axes[axis].cells}, "the fine grid");
    pitch = (divide_up(cells, line) | 1) * line;
  }
  result.grid_pitch = pitch;
  return result;
}

}  // namespace

const CostModel cpu_cost_model{gridding_seconds, direct_seconds, point_bytes, vectors_per_pass,
                               layout};

}  // namespace nufft
