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

class GpuStackSearch final : public StackSearch {
 public:
  explicit GpuStackSearch(Device& device) : device_(&device), note_(device.number()) {}

  void start(const Points& points, const StackAxes& axes) override {
    const DeviceScope scope(*device_);
    Launch{"looking for partitions", scope.stream(), 1, stack_samples}(sample_partitions, points,
                                                                       axes, note_.as<unsigned>());
  }
  [[nodiscard]] int result() const override { return std::countr_one(*note_.as<unsigned>()); }

 private:
  Device* device_;
  HostNote note_;
};

}  // namespace

std::unique_ptr<StackSearch> make_stack_search(Device& device) {
  return std::make_unique<GpuStackSearch>(device);
}

}  // namespace nufft::cuda
