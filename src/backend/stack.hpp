#pragma once

// What a backend offers for points that lie in partitions; plan/stack.hpp says what that gains.

#include <memory>
#include <optional>

#include "backend/spreader.hpp"
#include "plan/stack.hpp"

namespace nufft {

using StackAxes = std::array<StackAxis, max_dimensions>;

namespace cpu {
int find_stack_axis(const Points& points, const StackAxes& axes);
template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design);
}  // namespace cpu
namespace cuda {
int find_stack_axis(Device& device, const Points& points, const StackAxes& axes);
template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design);
}  // namespace cuda

/// The first axis on which a sample of the points lies in partitions, or `max_dimensions`. It
/// waits.
inline int find_stack_axis(Device& device, const Points& points, const StackAxes& axes) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::find_stack_axis(device, points, axes);
  }
  return cpu::find_stack_axis(points, axes);
}

/// Its grids are those of `StackDesign::whole`, as its `shared_points` says, and are defined only
/// within its `footprint`. It refuses points that miss their partitions.
template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::make_stack_spreader<Real>(device, design);
  }
  return cpu::make_stack_spreader<Real>(device, design);
}

}  // namespace nufft
