#include "solve/weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backend/vector_work.hpp"
#include "solve/solver_steps.hpp"

namespace nufft {

WeightError::WeightError(std::string_view array, std::int64_t point_index, double weight)
    : InputError(
          fmt::format("{}: weight {} is {:g}; the inverse has a minimum only if every weight "
                      "is finite and none is negative",
                      array, point_index, weight)),
      index(point_index),
      value(weight) {}

template <typename Real>
void require_least_squares_weights(Device& device, const Buffer<Real>& weights) {
  const Buffer<double> negated_least(device, 1);
  VectorWork work(device);
  work.reduce(1, weights.size(), FindLeastWeight<Real>{{}, weights.data(), negated_least.data()});
  if (negated_least.download()[0] <= 0) return;
  const std::vector<Real> all = weights.download();
  const auto bad = std::ranges::find_if(
      all, [](Real weight) { return !(weight >= 0 && std::isfinite(weight)); });
  throw WeightError("weights", bad - all.begin(), *bad);
}

template void require_least_squares_weights(Device&, const Buffer<float>&);
template void require_least_squares_weights(Device&, const Buffer<double>&);

}  // namespace nufft
