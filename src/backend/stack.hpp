#pragma once

// What a GPU offers for points that lie in partitions; plan/gpu_stack.hpp says what that gains.

#include <memory>
#include <optional>

#include "backend/buffer.hpp"
#include "backend/spreader.hpp"
#include "plan/gpu_stack.hpp"

namespace nufft::cuda {

/// The first of `axes` on which a sample of the points lies in partitions. It waits for the device.
/// `missed` is its scratch.
std::optional<StackAxis> find_stack_axis(Device& device, const Points& points,
                                         const std::array<StackAxis, max_dimensions>& axes,
                                         Buffer<unsigned>& missed);

/// Its grids are those of `StackDesign::whole`. It refuses points that miss their partitions.
template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design);

}  // namespace nufft::cuda
