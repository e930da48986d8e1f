// Looks at a sample of the points for an axis along which they lie in partitions (plan/stack.hpp).

#include <algorithm>

#include "backend/stack.hpp"

namespace nufft::cpu {
namespace {

class CpuStackSearch final : public StackSearch {
 public:
  void start(const Points& points, const StackAxes& axes) override {
    const auto holds_sample = [&](const StackAxis& axis) {
      for (int sample = 0; sample < stack_samples; ++sample) {
        const std::int64_t index = stack_sample(sample, points.count * points.sets);
        if (find_partition(coordinate_of(points, index, axis.coordinate), axis) < 0) return false;
      }
      return true;
    };
    axis_ = static_cast<int>(std::ranges::find_if(axes, holds_sample) - axes.begin());
  }
  [[nodiscard]] int result() const override { return axis_; }

 private:
  int axis_ = max_dimensions;
};

}  // namespace

std::unique_ptr<StackSearch> make_stack_search() { return std::make_unique<CpuStackSearch>(); }

}  // namespace nufft::cpu
