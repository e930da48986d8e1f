// Looks at a sample of the points for an axis along which they lie in partitions (plan/stack.hpp).

#include <bit>

#include "backend/stack.hpp"
#include "cuda/host_note.hpp"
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

int find_stack_axis(Device& device, const Points& points, const StackAxes& axes) {
  const HostNote note(device.number());
  const DeviceScope scope(device);
  Launch{"looking for partitions", scope.stream(), 1, stack_samples}(sample_partitions, points,
                                                                     axes, note.as<unsigned>());
  device.wait();
  return std::countr_one(*note.as<unsigned>());
}

}  // namespace nufft::cuda
