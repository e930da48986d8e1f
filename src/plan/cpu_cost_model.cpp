// Estimates the time and the memory of a transform on the CPU, so that the planner can compare
// windows and grids without running them. The time is a cost for each point, from the tiling, plus
// a cost for each cell, from how well the FFT does that length.
//
// The costs are those of one core, whatever the number of threads: the choice of a plan must not
// depend on it, or the results would. The numbers are fitted to the stages of the CPU suite, timed
// on an Emerald Rapids Xeon with Ubuntu's FFTW 3.3.10, and to lines of 48 to 4096 cells on a
// Skylake Xeon with Debian's.

#include <algorithm>
#include <cmath>

#include "plan/cost_model.hpp"
#include "plan/cpu_fft.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft {
namespace cpu_costs {
namespace {

constexpr double seconds_per_cycle = 1 / 3e9;

double vector_count(const Workload& workload) {
  return static_cast<double>(workload.sets) * static_cast<double>(workload.batch);
}

/// Cycles per cell of FFTW's estimated plans, which vary fivefold with the factors of the length.
double fftw_cycles(std::int64_t cells, bool is_double) {
  struct Radix {
    int prime;
    double single_cycles, double_cycles;
  };
  double cycles = is_double ? 5 : 2;              // Moving lines to a buffer and back.
  if (!is_double && cells % 4 != 0) cycles += 3;  // They do not fill FFTW's vectors.
  if (!is_double && cells % 16 != 0) cycles += 0.6;
  for (const Radix radix :
       {Radix{2, 0.3, 0.47}, Radix{3, 1.25, 2.2}, Radix{5, 1.1, 1.7}, Radix{7, 3.5, 2.1}}) {
    for (; cells % radix.prime == 0; cells /= radix.prime) {
      cycles += is_double ? radix.double_cycles : radix.single_cycles;
    }
  }
  return cycles;
}

/// Our own FFT is about as fast for every radix. Only its butterflies gain from wider vectors.
double own_fft_cycles(std::int64_t cells, bool is_double, int vector_bytes) {
  return (is_double ? 2 : 1) * (0.85 + 16.0 / vector_bytes * std::log2(static_cast<double>(cells)));
}

double cell_count(const GridPlan& plan) {
  double cells = 1;
  for (const GridAxis& axis : plan.axes) cells *= static_cast<double>(axis.cells);
  return cells;
}

/// The pruned FFT, and the passes of tiles and of a long line through memory.
double grid_cycles(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  constexpr double pass_cycles[] = {12, 3, 7};
  const bool is_own = uses_own_cpu_fft(plan, hardware);
  double cells = cell_count(plan);
  double cycles = cells * pass_cycles[plan.dimensions - 1] * (is_double ? 2 : 1);
  for (int index = plan.dimensions - 1; index >= 0; --index) {
    const GridAxis& axis = plan.axes[index];
    cycles += cells * (is_own ? own_fft_cycles(axis.cells, is_double, hardware.vector_bytes)
                              : fftw_cycles(axis.cells, is_double));
    cells *= static_cast<double>(axis.modes) / static_cast<double>(axis.cells);
  }
  return cycles;
}

/// Several grids at a time while they fit in the cache: they share the work on windows, and keep
/// all threads busy where one alone would not.
std::int64_t vectors_per_pass(const GridPlan& plan, const Workload& workload,
                              const Hardware& hardware) {
  constexpr double pass_bytes = 32 << 20;
  const double bytes =
      cell_count(plan) * workload.complex_bytes() * static_cast<double>(workload.sets);
  const auto fitting = static_cast<std::int64_t>(pass_bytes / std::max(bytes, 1.0));
  return std::max<std::int64_t>(1,
                                std::min({fitting, workload.batch, max_group * hardware.threads}));
}

double gridding_seconds(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  constexpr double cycles_per_call = 3000;
  constexpr double stalls = 1.4;           // Time taken over that of the arithmetic alone.
  constexpr double cycles_per_value = 10;  // Fetching it from the caller's order.
  double point_cycles = 0;
  if (workload.points > 0) {
    const CpuTiling tiling =
        choose_cpu_tiling(plan, workload.is_double, workload.points, hardware.vector_bytes);
    point_cycles = static_cast<double>(workload.points) *
                   (stalls * tiling.cycles_per_point + cycles_per_value);
  }
  return seconds_per_cycle *
         (cycles_per_call + vector_count(workload) *
                                (point_cycles + grid_cycles(plan, workload.is_double, hardware)));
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
                       static_cast<double>(tiling.axes[1].tiles * tiling.axes[2].tiles);
  // Coordinates, index, run and weight.
  double sorted = points * ((plan.dimensions + 1) * cell_bytes / 2 + 8) + 256 * tiles;
  if (is_worth_bucketing(tiling, workload.is_double, workload.points, workload.sets)) {
    sorted += points * (cell_bytes + 4);
  }
  // Each thread's buffers for gridding, and for sorting a segment.
  const double vectors = static_cast<double>(std::min<std::int64_t>(workload.batch, max_group));
  const double buffer = 2 * cell_bytes * static_cast<double>(tiling.buffer_cells()) + 256;
  const double workers = std::min<double>(hardware.threads, vectors * (tiles + points / 1024));
  const std::int64_t segment = std::min(workload.points, longest_segment(workload.points));
  const auto sorting = static_cast<double>(32 * segment + 4 * tiling.blocks_per_tile() + 256);
  const double tile_buffers =
      workers * (std::max(buffer, std::min<double>(vectors * buffer, group_bytes)) + sorting);

  double longest = 0;
  for (const GridAxis& axis : plan.axes)
    longest = std::max(longest, static_cast<double>(axis.cells));
  double line_buffers = hardware.threads * 256 * (longest + 16);
  if (plan.dimensions == 1) {  // A long line is transformed as a matrix, through a second one.
    line_buffers = 2.5 * cell_bytes * longest + hardware.threads * 1024 * std::sqrt(longest);
  }
  return sorted + tile_buffers + line_buffers;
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
}  // namespace cpu_costs

const CostModel cpu_cost_model{cpu_costs::gridding_seconds, cpu_costs::direct_seconds,
                               cpu_costs::point_bytes, cpu_costs::vectors_per_pass,
                               cpu_costs::layout};

}  // namespace nufft
