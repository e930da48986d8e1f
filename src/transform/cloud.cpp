#include "transform/cloud.hpp"

#include <algorithm>
#include <cmath>

#include "backend/vector_work.hpp"
#include "transform/device_points.hpp"
#include "transform/point_steps.hpp"

namespace nufft {

Cloud measure_cloud(Device& device, const Points& points, std::string_view array) {
  Cloud cloud{.dimensions = points.dimensions, .count = points.count};
  if (points.count == 0) return cloud;
  const std::int64_t axes = points.dimensions;
  const std::int64_t sampled = std::min(points.count, Cloud::most_sampled);
  const Buffer<double> findings(device, axes * (2 + sampled));
  VectorWork work(device);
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
    cloud.enclose(axis, low, high);
    const auto first = found.begin() + 2 * axes + axis * sampled;
    cloud.sample[axis].assign(first, first + sampled);
  }
  return cloud;
}

}  // namespace nufft
