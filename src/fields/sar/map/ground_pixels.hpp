// The Earth-centred positions of the pixels of a grid on the ground.
//
// A map projection takes about a microsecond a point, which is more than factorised backprojection
// spends on a pixel. So it is evaluated at nodes at most 500 m apart, and interpolated by cubics,
// whose error there is far below the nanometre to which a double holds such a position.

#pragma once

#include <functional>
#include <optional>

#include "fields/sar/map/terrain.hpp"
#include "nufft/backproject.hpp"

namespace nufft::sar {

/// A place at height 0, and the unit vector along which height counts.
struct GroundPoint {
  Vector3 position, up;
};

struct GroundGrid {
  ImageAxis x{}, y{};
  std::function<GroundPoint(const MapPoint&)> locate{};
  double height = 0;
  std::optional<Terrain> terrain{};  ///< In place of `height`, for a grid on the ellipsoid.
  io::ArrayPointer heights{};        ///< [pixels]; the same.
  /// If set, pixels are masked unless both coordinates of this smooth function lie within [-1, 1].
  std::function<MapPoint(const Vector3&)> within_area{};
};

/// [pixels, 3], computed as it is read, with NaN for pixels that are masked. The grid's functions
/// are called only here. Throws an InputError where the grid leaves the Earth.
io::ArrayPointer ground_pixels(GroundGrid grid);

}  // namespace nufft::sar
