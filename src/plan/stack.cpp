#include "plan/stack.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "nufft/errors.hpp"
#include "plan/error_model.hpp"
#include "plan/gpu_fft.hpp"

namespace nufft {
namespace {

/// The part of the tolerance that points may use up by missing their partitions.
constexpr double miss_share = 0.2;

double partition_tolerance(const Options& options) {
  return (1 - miss_share) * std::min(options.tolerance, loosest_tolerance);
}

bool has_fast_fft(const GridPlan& whole, bool is_double, const Hardware& hardware) {
  if (hardware.is_gpu) return !plan_fft_passes(whole, is_double, hardware).empty();
  // Our own FFT on the CPU spends p operations on each cell for a prime factor p.
  return has_no_prime_above(whole.axes[0].cells, 61);
}

StackDesign stack_of(const GridPlan& partition, const StackAxis& axis, const Workload& workload,
                     const Hardware& hardware, double available_bytes) {
  GridPlan whole = partition;
  whole.dimensions = 3;
  whole.axes = {GridAxis{axis.coordinate, axis.partitions, axis.partitions, 0, axis.map},
                partition.axes[0], partition.axes[1]};
  return {axis, partition, design_for_grid(whole, workload, hardware, available_bytes),
          available_bytes};
}

}  // namespace

bool may_be_stacked(const Options& options, const Workload& workload) {
  // Fewer points would not repay a second plan, nor on a GPU the wait for the look at them.
  constexpr std::int64_t fewest_points = 1 << 14;
  constexpr std::int64_t most_partitions = 1 << 20;
  return options.modes.size() == 3 && std::ranges::min(options.modes) > 1 &&
         std::ranges::max(options.modes) <= most_partitions && options.width == 0 &&
         options.oversampling == 0 && workload.points * workload.sets >= fewest_points &&
         partition_tolerance(options) >= tightest_tolerance(workload.is_double);
}

// A miss of d partitions turns the outermost mode by pi d radians, which is its relative error.
StackAxis stack_axis(const Options& options, int coordinate) {
  return {coordinate, static_cast<int>(options.modes[coordinate]),
          coordinate_maps(options)[coordinate],
          miss_share * std::min(options.tolerance, loosest_tolerance) / std::numbers::pi};
}

std::optional<StackDesign> design_stack(const Options& options, const StackAxis& axis,
                                        const Workload& workload, const Hardware& hardware,
                                        double available_bytes) {
  Options flat = options;
  flat.modes[axis.coordinate] = 1;
  flat.tolerance = partition_tolerance(options);
  flat.expected_points = divide_up<std::int64_t>(options.expected_points, axis.partitions);
  Workload one_partition = workload;
  one_partition.points = divide_up<std::int64_t>(workload.points, axis.partitions);
  one_partition.batch = workload.batch * axis.partitions;
  one_partition.is_frugal = false;
  Design design;
  try {
    design = choose_design(flat, one_partition, hardware, std::numeric_limits<double>::infinity());
  } catch (const InputError&) {
    return std::nullopt;  // The tighter tolerance is out of reach.
  }

  // The plan keeps a copy of the coordinates, in case its caller asks for the usual fine grid.
  const double copy_bytes = 32 * static_cast<double>(workload.points * workload.sets);
  const StackDesign stack =
      stack_of(design.grid, axis, workload, hardware, available_bytes - copy_bytes);
  if (!design.gridding || stack.whole.memory_bytes + copy_bytes > available_bytes ||
      !has_fast_fft(stack.whole.grid, workload.is_double, hardware)) {
    return std::nullopt;
  }
  return stack;
}

std::optional<StackDesign> design_stack_within(const GridPlan& grid, const Options& options,
                                               const StackAxis& axis, const Workload& workload,
                                               const Hardware& hardware, double available_bytes) {
  GridPlan partition = grid;
  partition.dimensions = 2;
  partition.axes = {grid.axes[axis.coordinate == 0 ? 1 : 0],
                    grid.axes[axis.coordinate == 2 ? 1 : 2], GridAxis{}};
  const double tolerance = partition_tolerance(options);
  partition.predicted_error = std::min(grid.predicted_error, tolerance);
  const StackDesign stack = stack_of(partition, axis, workload, hardware, available_bytes);
  const bool serves = predict_error(partition, workload.is_double, options.strict) <= tolerance &&
                      has_no_prime_above(axis.partitions, 13) &&
                      has_fast_fft(stack.whole.grid, workload.is_double, hardware);
  return serves ? std::optional(stack) : std::nullopt;
}

}  // namespace nufft
