#include "transform/cloud.hpp"

#include <algorithm>
#include <cmath>

#include "backend/vector_work.hpp"
#include "transform/device_points.hpp"

namespace nufft {
namespace {

constexpr std::int64_t sampled_points = 1024;
/// A centre this near to the origin, for its reach, is taken as the origin: a slightly larger grid
/// costs less than a pass over the values to shift their phases.
constexpr double near_origin = 0.01;

}  // namespace

Cloud measure_cloud(Device& device, const Points& points, std::string_view array) {
  Cloud cloud{.dimensions = points.dimensions, .count = points.count};
  if (points.count == 0) return cloud;
  const std::int64_t axes = points.dimensions;
  const std::int64_t sampled = std::min(points.count, sampled_points);
  const Buffer<double> findings(device, axes * (2 + sampled));
  VectorWork<double> work(device);
  work.reduce(2 * axes, points.count, FindBounds{{}, points, findings.data()});
  work.apply(axes, sampled, SampleCoordinates{points, sampled, findings.data() + 2 * axes});
  const std::vector<double> found = findings.download();

  for (int axis = 0; axis < axes; ++axis) {
    const double high = found[2 * axis];
    const double low = -found[2 * axis + 1];
    if (!std::isfinite(high)) {
      constexpr CoordinateMap any_finite{.cycles_per_unit = {0, 0}};
      require_usable(device, points, {any_finite, any_finite, any_finite}, array);
    }
    const double middle = low / 2 + high / 2;
    const double centre = std::fabs(middle) <= near_origin * (high - middle) ? 0 : middle;
    cloud.centre[axis] = centre;
    cloud.reach[axis] = std::max(high - centre, centre - low);
    const auto first = found.begin() + 2 * axes + axis * sampled;
    cloud.sample[axis].assign(first, first + sampled);
  }
  return cloud;
}

}  // namespace nufft
