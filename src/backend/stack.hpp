#pragma once

// What a backend offers for points that lie in partitions; plan/stack.hpp says what that gains.

#include <memory>
#include <optional>

#include "backend/spreader.hpp"
#include "plan/stack.hpp"

namespace nufft {

using StackAxes = std::array<StackAxis, max_dimensions>;

/// Looks for an axis on which a sample of the points lies in partitions.
class StackSearch {
 public:
  virtual ~StackSearch() = default;

  virtual void start(const Points& points, const StackAxes& axes) = 0;
  /// Once the device has been waited for: the first such axis, or `max_dimensions` if none is.
  [[nodiscard]] virtual int result() const = 0;
};

namespace cpu {
std::unique_ptr<StackSearch> make_stack_search();
template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design);
}  // namespace cpu
namespace cuda {
std::unique_ptr<StackSearch> make_stack_search(Device& device);
template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design);
}  // namespace cuda

inline std::unique_ptr<StackSearch> make_stack_search(Device& device) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::make_stack_search(device);
  }
  return cpu::make_stack_search();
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
