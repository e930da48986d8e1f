// The WGS 84 ellipsoid, on which CPHD's Earth-centred coordinates are given. CPHD needs these even
// in a build without map projections.

#pragma once

#include <numbers>

#include "fields/sar/library/slant_range.hpp"

namespace nufft::sar {

inline constexpr double radians_per_degree = std::numbers::pi / 180;

/// Degrees, and metres above the ellipsoid.
struct Geodetic {
  double longitude = 0, latitude = 0, height = 0;
};

Vector3 earth_centred(const Geodetic& place);
Geodetic geodetic(const Vector3& point);
/// The unit vector along which height grows.
Vector3 upward(const Geodetic& place);

}  // namespace nufft::sar
