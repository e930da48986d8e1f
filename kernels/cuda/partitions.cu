// Looks at a sample of the points for an axis along which they lie in partitions (plan/stack.hpp).

#include <bit>

#include "backend/stack.hpp"
#include "cuda/launch.cuh"

namespace nufft::cuda {
namespace {

/// Sets a bit for each axis on which one of a few points misses its partition.
__global__ void __launch_bounds__(stack_samples)
    sample_partitions(Points points, std::array<StackAxis, max_dimensions> axes, unsigned* missed) {
  const std::int64_t index = stack_sample(threadIdx.x, points.count * points.sets);
  unsigned bits = 0;
#pragma unroll
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const bool misses = find_partition(coordinate_of(points, index, axis), axes[axis]) < 0;
    bits |= __syncthreads_or(misses ? 1 : 0) != 0 ? 1U << axis : 0;
  }
  if (threadIdx.x == 0) *missed = bits;
}

}  // namespace

std::optional<StackAxis> find_stack_axis(Device& device, const Points& points,
                                         const std::array<StackAxis, max_dimensions>& axes,
                                         Buffer<unsigned>& missed) {
  const DeviceScope scope(device);
  missed.resize(1);
  Launch{"looking for partitions", scope.stream(), 1, stack_samples}(sample_partitions, points,
                                                                     axes, missed.data());
  const int axis = std::countr_one(missed.download()[0]);
  return axis < max_dimensions ? std::optional(axes[axis]) : std::nullopt;
}

}  // namespace nufft::cuda
