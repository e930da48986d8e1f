#pragma once

#include <string_view>

#include "backend/device.hpp"
#include "nufft/points.hpp"
#include "plan/type3_planner.hpp"

namespace nufft {

/// Finds the extents of points in the device's memory. Throws a CoordinateError that names `array`
/// for one that is not finite.
Cloud measure_cloud(Device& device, const Points& points, std::string_view array);

}  // namespace nufft
