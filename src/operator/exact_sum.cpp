#include "operator/exact_sum.hpp"

#include <optional>

#include "transform/device_points.hpp"
#include "transform/staging.hpp"

namespace nufft {
namespace {

/// The frequencies at which any vector is not zero, if those are few.
std::optional<Indices> sparse_support(std::span<const std::complex<double>> input,
                                      std::int64_t length) {
  Indices support;
  for (std::int64_t index = 0; index < length; ++index) {
    std::int64_t place = index;
    while (place < std::ssize(input) && input[place] == 0.0) place += length;
    if (place < std::ssize(input)) support.push_back(index);
    if (8 * std::ssize(support) > length) return std::nullopt;
  }
  return support;
}

/// A sum towards the points over just these modes.
Numbers sum_over(const Indices& support, Device& device, DirectSum<double, double> sum,
                 const Indices& chosen) {
  const std::int64_t count = sum.points.sets * sum.vectors;
  if (support.empty()) return Numbers(count * chosen.size());
  std::vector<double> frequencies;
  for (const std::int64_t mode : support) {
    double frequency[max_dimensions];
    sum.frequency(mode, frequency);
    frequencies.insert(frequencies.end(), frequency, frequency + sum.points.dimensions);
  }
  Numbers terms;
  for (std::int64_t vector = 0; vector < count; ++vector) {
    for (const std::int64_t mode : support)
      terms.push_back(sum.input[vector * sum.inputs() + mode]);
  }
  sum.targets = Points::interleaved(frequencies.data(), std::ssize(support), sum.points.dimensions);
  sum.input = terms.data();
  return sum_at(device, sum, chosen);
}

}  // namespace

template <typename Input>
Numbers sum_at(Device& device, DirectSum<Input, double> sum, const Indices& chosen) {
  DevicePoints held_points(device), held_targets(device);
  for (const auto& [points, held] :
       {std::pair{&sum.points, &held_points}, std::pair{&sum.targets, &held_targets}}) {
    if (points->count == 0 || device.can_address(points->axes[0])) continue;
    held->assign(*points);
    *points = held->view();
  }
  const std::size_t count = sum.points.sets * sum.vectors;
  Staging<Input> weights(device);
  if (sum.weights != nullptr) {
    sum.weights =
        weights.input({sum.weights, static_cast<std::size_t>(sum.points.sets * sum.points.count)});
  }
  Staging<std::complex<Input>> input(device);
  sum.input = input.input({sum.input, count * sum.inputs()});
  const Buffer<std::int64_t> selection(device, chosen);
  const Buffer<std::complex<double>> sums(device, count * chosen.size());
  sum.selection = selection.data();
  sum.outputs = selection.size();
  sum.output = sums.data();
  if (!sums.empty()) sum_directly(device, sum);
  return sums.download();
}

template <typename Real>
Numbers exact_transform(Device& device, DirectSum<double, double> adjoint,
                        std::span<const Real> weights, Direction direction,
                        std::span<const std::complex<double>> input, std::int64_t count,
                        const Indices& chosen) {
  adjoint.vectors = count / adjoint.points.sets;
  adjoint.input = input.data();
  if (direction == Direction::adjoint) {
    const std::vector<Real> stored = Buffer<Real>(device, weights).download();
    const std::vector<double> widened(stored.begin(), stored.end());
    if (!widened.empty()) adjoint.weights = widened.data();
    return sum_at(device, adjoint, chosen);
  }
  const auto support = adjoint.targets.dimensions == 0
                           ? sparse_support(input, adjoint.frequency_count())
                           : std::nullopt;
  return support ? sum_over(*support, device, adjoint.reversed(), chosen)
                 : sum_at(device, adjoint.reversed(), chosen);
}

template Numbers sum_at(Device&, DirectSum<float, double>, const Indices&);
template Numbers sum_at(Device&, DirectSum<double, double>, const Indices&);
template Numbers exact_transform(Device&, DirectSum<double, double>, std::span<const float>,
                                 Direction, std::span<const std::complex<double>>, std::int64_t,
                                 const Indices&);
template Numbers exact_transform(Device&, DirectSum<double, double>, std::span<const double>,
                                 Direction, std::span<const std::complex<double>>, std::int64_t,
                                 const Indices&);

}  // namespace nufft
