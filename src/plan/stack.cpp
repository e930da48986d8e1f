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
static_assert(miss_share * loosest_tolerance < wide_miss);

double partition_tolerance(const Options& options) {
  return (1 - miss_share) * std::min(options.tolerance, loosest_tolerance);
}

bool has_fast_fft(const GridPlan& whole, bool is_double, const Hardware& hardware) {
  if (hardware.is_gpu) return !plan_fft_passes(whole, is_double, hardware).empty();
  // Our own FFT on the CPU spends p operations on each cell for a prime factor p.
  return has_no_prime_above(whole.axes[0].cells, 61);
}

StackDesign stack_of(const GridPlan& partition, const StackAxis& axis, const StackRequest& request,
                     double available_bytes) {
  GridPlan whole = partition;
  whole.dimensions = 3;
  whole.axes = {GridAxis{axis.coordinate, axis.partitions, axis.partitions, 0, axis.map},
                partition.axes[0], partition.axes[1]};
  return {axis, partition,
          design_for_grid(whole, request.workload, request.hardware, available_bytes),
          available_bytes};
}

std::optional<StackDesign> choose_stack(const StackRequest& request, const StackAxis& axis,
                                        double available_bytes) {
  const Workload& workload = request.workload;
  Options flat = request.options;
  flat.modes[axis.coordinate] = 1;
  flat.tolerance = partition_tolerance(request.options);
  flat.expected_points = divide_up<std::int64_t>(flat.expected_points, axis.partitions);
  Workload one_partition = workload;
  one_partition.points = divide_up<std::int64_t>(workload.points, axis.partitions);
  one_partition.batch = workload.batch * axis.partitions;
  one_partition.is_frugal = false;
  Design design;
  try {
    design = choose_design(flat, one_partition, request.hardware,
                           std::numeric_limits<double>::infinity());
  } catch (const InputError&) {
    return std::nullopt;  // The tighter tolerance is out of reach.
  }

  // The plan keeps a copy of the coordinates, in case its caller asks for the usual fine grid.
  const double copy_bytes = 32 * static_cast<double>(workload.points * workload.sets);
  const StackDesign stack = stack_of(design.grid, axis, request, available_bytes - copy_bytes);
  const bool fits = design.gridding && stack.whole.memory_bytes + copy_bytes <= available_bytes;
  return fits ? std::optional(stack) : std::nullopt;
}

std::optional<StackDesign> stack_within(const GridPlan& grid, const StackRequest& request,
                                        const StackAxis& axis, double available_bytes) {
  GridPlan partition = grid;
  partition.dimensions = 2;
  partition.position_quantum = 0;
  partition.axes = {grid.axes[axis.coordinate == 0 ? 1 : 0],
                    grid.axes[axis.coordinate == 2 ? 1 : 2], GridAxis{}};
  const double tolerance = partition_tolerance(request.options);
  partition.predicted_error = std::min(grid.predicted_error, tolerance);
  const bool serves =
      predict_error(partition, request.workload.is_double, request.options.strict) <= tolerance &&
      has_no_prime_above(axis.partitions, 13);
  return serves ? std::optional(stack_of(partition, axis, request, available_bytes)) : std::nullopt;
}

}  // namespace

bool may_be_stacked(const StackRequest& request) {
  // Fewer points would not repay a second plan, nor on a GPU the wait for the look at them.
  constexpr std::int64_t fewest_points = 1 << 14;
  constexpr std::int64_t most_partitions = 1 << 20;
  const auto& [options, workload, hardware, fixed_grid] = request;
  // A job's result should not depend on how many of its points or point sets go together.
  if (fixed_grid && hardware.deterministic) return false;
  const std::int64_t points = workload.points * (fixed_grid ? 1 : workload.sets);
  return options.modes.size() == 3 && std::ranges::min(options.modes) > 1 &&
         std::ranges::max(options.modes) <= most_partitions && options.width == 0 &&
         options.oversampling == 0 && points >= fewest_points &&
         partition_tolerance(options) >= tightest_tolerance(workload.is_double);
}

// A miss of d partitions turns the outermost mode by pi d radians, which is its relative error.
StackAxis stack_axis(const StackRequest& request, int coordinate) {
  const Options& options = request.options;
  // A fixed grid may have another period than the options imply, as that of half a spectrum does.
  const CoordinateMap map = request.fixed_grid ? request.fixed_grid->axes[coordinate].map
                                               : coordinate_maps(options)[coordinate];
  return {coordinate, static_cast<int>(options.modes[coordinate]), map,
          miss_share * std::min(options.tolerance, loosest_tolerance) / std::numbers::pi};
}

std::optional<StackDesign> design_stack(const StackRequest& request, const StackAxis& axis,
                                        double available_bytes) {
  const std::optional<StackDesign> stack =
      request.fixed_grid ? stack_within(*request.fixed_grid, request, axis, available_bytes)
                         : choose_stack(request, axis, available_bytes);
  return stack && has_fast_fft(stack->whole.grid, request.workload.is_double, request.hardware)
             ? stack
             : std::nullopt;
}

void share_points(StackDesign& stack, int partitions, const StackRequest& request) {
  Workload workload = request.workload;
  workload.sharing_partitions = partitions;
  stack.whole =
      design_for_grid(stack.whole.grid, workload, request.hardware, stack.available_bytes);
}

}  // namespace nufft
