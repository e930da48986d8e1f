#include "kernels/cpu_support.hpp"

#include "cpu/simd_targets.hpp"

#include <hwy/targets.h>

#include <set>
#include <string>

#include "cpu/tile_kernels.hpp"

namespace nufft::testing {

void on_every_simd_target(const std::function<void(bool)>& test) {
  std::set<std::string> done;
  // Lower bits are better targets. Each round takes the best away, down to the baseline.
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    hwy::GetChosenTarget().Update(targets);
    const cpu::SimdTarget target = cpu::simd_target();
    if (!done.insert(target.name).second) continue;
    SCOPED_TRACE(target.name);
    test(target.vector_bytes > 16);
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  EXPECT_FALSE(done.empty());
}

GridPlan plan_on(const Shape& cells, int width) {
  GridPlan plan{.dimensions = static_cast<int>(cells.size()), .width = width};
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    plan.axes[axis] = {.coordinate = axis,
                       .modes = divide_up<std::int64_t>(2 * cells[axis], 3),
                       .cells = cells[axis],
                       .beta = (2.0 + 0.1 * axis) * width};
  }
  return plan;
}

std::vector<std::int64_t> cell_offsets(const GridPlan& plan, bool is_double, std::int64_t count) {
  const GridLayout layout = cpu_cost_model.layout(plan, is_double);
  std::vector<std::int64_t> offsets;
  for (std::int64_t cell = 0; cell < count * plan.cell_count(); ++cell) {
    std::int64_t offset = 0;
    std::int64_t rest = cell;
    for (int axis = plan.dimensions - 1; axis >= 0; --axis) {
      offset += rest % plan.axes[axis].cells * layout.pitch[axis];
      rest /= plan.axes[axis].cells;
    }
    offsets.push_back(offset + rest * layout.grid_pitch);
  }
  return offsets;
}

}  // namespace nufft::testing
