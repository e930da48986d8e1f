#include "fields/sar/map/earth.hpp"

namespace nufft::sar {
namespace {

constexpr double equatorial_radius = 6378137;
constexpr double flattening = 1 / 298.257223563;
constexpr double eccentricity_squared = flattening * (2 - flattening);

/// From the surface to the Earth's axis, along the vertical.
double normal_radius(double sine_of_latitude) {
  return equatorial_radius /
         std::sqrt(1 - eccentricity_squared * sine_of_latitude * sine_of_latitude);
}

}  // namespace

Vector3 upward(const Geodetic& place) {
  const double longitude = place.longitude * radians_per_degree;
  const double latitude = place.latitude * radians_per_degree;
  return {std::cos(latitude) * std::cos(longitude), std::cos(latitude) * std::sin(longitude),
          std::sin(latitude)};
}

Vector3 earth_centred(const Geodetic& place) {
  const Vector3 up = upward(place);
  const double radius = normal_radius(up.z);
  return up * (radius + place.height) - Vector3{0, 0, eccentricity_squared * radius * up.z};
}

Geodetic geodetic(const Vector3& point) {
  // The vertical meets the axis `below` the centre. Each round gains more than two digits of that.
  const double from_axis = std::sqrt(point.x * point.x + point.y * point.y);
  double below = point.z * eccentricity_squared / (1 - eccentricity_squared), distance = 0,
         radius = 0;
  for (int round = 0; round < 4; ++round) {
    distance = std::sqrt(from_axis * from_axis + (point.z + below) * (point.z + below));
    const double sine = (point.z + below) / distance;
    radius = normal_radius(sine);
    below = eccentricity_squared * radius * sine;
  }
  return {std::atan2(point.y, point.x) / radians_per_degree,
          std::atan2(point.z + below, from_axis) / radians_per_degree, distance - radius};
}

}  // namespace nufft::sar
