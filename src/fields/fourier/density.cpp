#include "fields/fourier/density.hpp"

#include "solve/density.hpp"

namespace nufft::fourier {

DensityWeights::DensityWeights(io::ArrayPointer points, Options options, bool is_double)
    : points_(std::move(points)),
      options_(std::move(options)),
      is_double_(is_double),
      sets_(points_->shape()[0]) {}

std::vector<double> DensityWeights::of(Device& device, run::Range sets, run::Range range) const {
  std::vector<double> all;
  for (std::int64_t index = sets.first; index < sets.end(); ++index) {
    Set& set = sets_[index];
    const std::scoped_lock lock(set.mutex);
    if (set.weights.empty()) set.weights = estimate(device, index);
    all.insert(all.end(), set.weights.begin() + range.first, set.weights.begin() + range.end());
  }
  return all;
}

std::vector<double> DensityWeights::estimate(Device& device, std::int64_t set) const {
  const std::int64_t count = points_->shape()[1];
  const PointGeometry geometry(*points_, nullptr, {set, 1}, {0, count}, is_double_);
  return with_precision(is_double_, [&]<typename Real>(Real) {
    const Buffer<Real> weights(device, count);
    geometry.naming_errors(
        [&] { estimate_density(device, options_, geometry.points(), weights.data()); });
    const std::vector<Real> found = weights.download();
    return std::vector<double>(found.begin(), found.end());
  });
}

double DensityWeights::device_bytes(const Hardware& hardware) const {
  return density_bytes(options_, {.is_double = is_double_, .points = points_->shape()[1]},
                       hardware);
}

/// The weights that are kept, those on their way to the result, and one set's points.
double DensityWeights::host_bytes() const {
  return static_cast<double>(points_->shape()[1]) *
         (16 * static_cast<double>(sets_.size()) +
          PointGeometry::bytes_per_point(*points_, false, is_double_));
}

}  // namespace nufft::fourier
