#pragma once

#include <cstdint>
#include <vector>

namespace nufft::radio {

/// The uvw [times, baselines, 3], in metres, of an array that follows a field for eight hours. Its
/// antennas lie within `radius` metres of a point at latitude -30 degrees, most of them near it.
std::vector<double> simulate_baselines(int antennas, std::int64_t times, double radius,
                                       double declination_degrees);

}  // namespace nufft::radio
