#pragma once

#include "fields/sar/cphd/collection.hpp"

namespace nufft::sar::cphd {

/// From a grid's coordinates to the ground, and back.
struct GridCoordinates {
  std::function<GroundPoint(const MapPoint&)> locate;
  std::function<MapPoint(const Vector3&)> coordinates_of;
};

/// Lays `grid.x` and `grid.y` over the channel's image area, with the first row at the greatest y,
/// and masks what lies outside that area. Pixels are square on the ground and `pixel_metres` wide;
/// for 0, a fifth or more finer than the collection's bandwidth on the ground requires.
void cover_image_area(const Collection& collection, const GridCoordinates& coordinates,
                      double pixel_metres, GroundGrid& grid);

}  // namespace nufft::sar::cphd
