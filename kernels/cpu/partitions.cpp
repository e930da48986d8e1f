// Looks at a sample of the points for an axis along which they lie in partitions (plan/stack.hpp).

#include <algorithm>

#include "backend/stack.hpp"

namespace nufft::cpu {

int find_stack_axis(const Points& points, const StackAxes& axes) {
  const auto holds_sample = [&](const StackAxis& axis) {
    for (int sample = 0; sample < stack_samples; ++sample) {
      const std::int64_t index = stack_sample(sample, points.count * points.sets);
      if (find_partition(coordinate_of(points, index, axis.coordinate), axis) < 0) return false;
    }
    return true;
  };
  return static_cast<int>(std::ranges::find_if(axes, holds_sample) - axes.begin());
}

}  // namespace nufft::cpu
