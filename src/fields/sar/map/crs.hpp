// Coordinate reference systems, through PROJ. It is never allowed to use the network.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "fields/sar/map/earth.hpp"

namespace nufft::sar {

/// Where this build has no PROJ and libgeotiff: that, and what to install. Otherwise empty.
std::string_view map_obstacle();

/// Easting and northing, or longitude and latitude, in that order and in the system's own unit.
struct MapPoint {
  double x = 0, y = 0;
};

/// A projected or a geographic system of two dimensions. One thread may use it at a time.
class Crs {
 public:
  /// From anything that PROJ reads, such as "EPSG:32633" or WKT. Throws an InputError that calls it
  /// `origin`.
  Crs(const std::string& definition, std::string_view origin);

  /// The UTM zone of a place, or near a pole the polar stereographic system, as "EPSG:32633".
  static std::string around(const Geodetic& place);

  /// Not finite where the system does not reach.
  [[nodiscard]] Geodetic to_earth(const MapPoint& point) const;
  [[nodiscard]] MapPoint from_earth(const Geodetic& place) const;

  std::string name;  ///< Such as "WGS 84 / UTM zone 33N".
  std::string unit;  ///< Such as "metre".
  bool is_geographic = false;
  std::optional<int> epsg_code;
  std::string
      esri_text;  ///< For a GeoTIFF, where there is no such code. Empty if there is neither.

 private:
  struct Transform;
  std::shared_ptr<Transform> transform_;
};

/// The surface that a vertical system, such as "EPSG:5773" for EGM96, counts its heights from.
class Geoid {
 public:
  /// Throws an InputError where PROJ lacks the grid that it needs.
  Geoid(const std::string& vertical_crs, std::string_view origin);
  /// Metres above the ellipsoid.
  [[nodiscard]] double height_at(const Geodetic& place) const;

  std::string name;

 private:
  struct Transform;
  std::shared_ptr<Transform> transform_;
};

}  // namespace nufft::sar
