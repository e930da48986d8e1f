#pragma once

// In a stack of stars or of spirals, one coordinate of every point lies on the modes' own grid.
// That axis needs no window and no oversampling: the points fall into partitions, each partition is
// gridded in 2D, and a plain FFT runs across the partitions.

#include <optional>

#include "plan/planner.hpp"

namespace nufft {

/// The axis across the partitions.
struct StackAxis {
  int coordinate = 0;
  int partitions = 1;  ///< Its modes. With 1 there is no stack.
  CoordinateMap map{};
  /// How far, in partitions, a point may lie from its own. Stored coordinates miss by their
  /// rounding.
  double largest_miss = 0;
};

struct StackDesign {
  StackAxis axis;
  GridPlan partition;  ///< Of the other two axes.
  /// The stack's axis, with as many cells as modes, and then the partition's. Only its FFT is used.
  Design whole;
};

/// Whether points of this workload are worth looking at for a stack.
bool may_be_stacked(const Options& options, const Workload& workload, const Hardware& hardware);

StackAxis stack_axis(const Options& options, int coordinate);

/// Empty where a stack along this axis does not fit, or where its FFT would need cuFFT.
std::optional<StackDesign> design_stack(const Options& options, const StackAxis& axis,
                                        const Workload& workload, const Hardware& hardware,
                                        double available_bytes);

}  // namespace nufft
