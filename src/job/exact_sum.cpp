#include "job/exact_sum.hpp"

#include "backend/buffer.hpp"
#include "transform/device_points.hpp"

namespace nufft::job {

std::vector<std::complex<double>> sum_selected(Device& device, ExactSum sum,
                                               std::span<const double> weights,
                                               std::span<const std::complex<double>> input,
                                               std::span<const std::int64_t> selection) {
  using Complex = std::complex<double>;
  DevicePoints points(device);
  DevicePoints targets(device);
  points.assign(sum.points);
  targets.assign(sum.targets);
  const Buffer<Complex> held_input(device, input);
  const Buffer<double> held_weights(device, weights);
  const Buffer<std::int64_t> selected(device, selection);
  const Buffer<Complex> result(device, sum.points.sets * sum.vectors * selected.size());
  sum.points = points.view();
  sum.targets = targets.view();
  sum.weights = weights.empty() ? nullptr : held_weights.data();
  sum.selection = selected.data();
  sum.outputs = selected.size();
  sum.input = held_input.data();
  sum.output = result.data();
  if (!result.empty()) sum_directly(device, sum);
  return result.download();
}

}  // namespace nufft::job
