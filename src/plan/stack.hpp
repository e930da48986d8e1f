#pragma once

// In a stack of stars or of spirals, one coordinate of every point lies on the modes' own grid.
// That axis needs no window and no oversampling: the points fall into partitions, each partition is
// gridded in 2D, and a plain FFT runs across the partitions.

#include <cmath>
#include <optional>

#include "plan/planner.hpp"

namespace nufft {

/// In partitions. No tolerance lets a point lie so far from its own.
inline constexpr double wide_miss = 0.1;

/// The axis across the partitions.
struct StackAxis {
  int coordinate = 0;
  int partitions = 1;  ///< Its modes. With 1 there is no stack.
  CoordinateMap map{};
  /// How far, in partitions, a point may lie from its own. Stored coordinates miss by their
  /// rounding.
  double largest_miss = 0;
};

/// The partition that a coordinate lies in, or -1 if it is unusable or lies in none.
NUFFT_HOST_DEVICE int find_partition(double coordinate, const StackAxis& stack) {
  if (!is_usable(coordinate, stack.map)) return -1;
  const DoubleDouble cycles = to_cycles(coordinate, stack.map);
  const double place = ((cycles.high - std::floor(cycles.high)) + cycles.low) * stack.partitions;
  const double partition = std::rint(place);
  if (std::fabs(place - partition) > stack.largest_miss) return -1;
  return (static_cast<int>(partition) + stack.partitions) % stack.partitions;
}

/// So many points are looked at to find a stack.
inline constexpr int stack_samples = 256;
/// Which of `total` points is that sample. A large prime keeps them out of step with the readouts.
NUFFT_HOST_DEVICE std::int64_t stack_sample(unsigned sample, std::int64_t total) {
  return sample * std::int64_t{2147483647} % total;
}

struct StackDesign {
  StackAxis axis;
  GridPlan partition;  ///< Of the other two axes.
  /// The stack's axis, with as many cells as modes, and then the partition's.
  Design whole;
  double available_bytes = 0;  ///< To `whole`.
};

/// The transform for which a stack is sought.
struct StackRequest {
  const Options& options;
  const Workload& workload;
  const Hardware& hardware;
  /// With this, the partitions keep its window and cells on their two axes. They then need no more
  /// memory than it does, and all backends come to the same answer.
  std::optional<GridPlan> fixed_grid{};
};

/// Whether the points are worth looking at for a stack.
bool may_be_stacked(const StackRequest& request);

StackAxis stack_axis(const StackRequest& request, int coordinate);

/// Empty where a stack along this axis does not fit, or where the FFT across it would be slow.
std::optional<StackDesign> design_stack(const StackRequest& request, const StackAxis& axis,
                                        double available_bytes);

/// Gives a pass the room that is freed where so many partitions share one copy of their points.
void share_points(StackDesign& stack, int partitions, const StackRequest& request);

}  // namespace nufft
