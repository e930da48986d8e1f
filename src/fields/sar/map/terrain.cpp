#include "fields/sar/map/terrain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nufft/errors.hpp"

namespace nufft::sar {
namespace {

constexpr double most_terrain_cells = 0x1p28;
/// No ground is so low or high, but fill values such as -32768 and -9999 are.
constexpr double lowest_ground = -1000, highest_ground = 9000;

}  // namespace

Terrain::Terrain(const std::filesystem::path& file, const std::string& heights_above)
    : file_(file),
      header_(read_raster_header(file)),
      crs_(header_.crs, "the coordinate system of " + file.string()) {
  const std::string vertical = heights_above == "EGM96"     ? "EPSG:5773"
                               : heights_above == "EGM2008" ? "EPSG:3855"
                               : heights_above.empty()      ? header_.vertical_crs
                                                            : heights_above;
  const std::string name = file.filename().string();
  if (vertical.empty()) {
    note_ = name +
            " does not say what its heights are above, so they are taken as above the WGS 84 "
            "ellipsoid; for heights above sea level set input.heights_above";
  } else if (vertical == "ellipsoid") {
    note_ = fmt::format("the heights of {} are above the WGS 84 ellipsoid", name);
  } else {
    geoid_.emplace(vertical, heights_above.empty() ? "the system of heights of " + file.string()
                                                   : "input.heights_above");
    note_ = fmt::format("the heights of {} were converted from {} to the WGS 84 ellipsoid", name,
                        geoid_->name);
  }
}

MapPoint Terrain::cell_of(const Geodetic& place) const {
  MapPoint point = crs_.from_earth(place);
  if (crs_.is_geographic) {
    // The raster may count longitudes from 0 to 360, or cross the date line.
    const RasterPlacement& placement = header_.placement;
    const double middle =
        placement.origin.x + placement.per_column.x * static_cast<double>(header_.columns) / 2;
    point.x = middle + std::remainder(point.x - middle, 360);
  }
  return header_.placement.cell_of(point);
}

void Terrain::load(std::span<const MapPoint> cells) {
  Bounds bounds;
  for (const MapPoint& cell : cells) {
    if (std::isfinite(cell.x + cell.y)) bounds.include(Vector3{cell.x, cell.y, 0});
  }
  const auto within = [](double place, std::int64_t count) {
    return static_cast<std::int64_t>(std::clamp(place, 0.0, static_cast<double>(count)));
  };
  const Shape start{within(bounds.lowest.y - 1, header_.rows),
                    within(bounds.lowest.x - 1, header_.columns)};
  block_ = {start,
            {within(bounds.highest.y + 3, header_.rows) - start[0],
             within(bounds.highest.x + 3, header_.columns) - start[1]}};
  if (block_.count[0] <= 0 || block_.count[1] <= 0) {
    throw InputError(
        fmt::format("the terrain model {} does not cover any of the image", file_.string()));
  }
  if (static_cast<double>(block_.count[0]) * static_cast<double>(block_.count[1]) >
      most_terrain_cells) {
    throw ResourceError(fmt::format(
        "{} cells of {} lie under the image, and the most is {:.0f}; resample it more coarsely",
        format_shape(block_.count), file_.string(), most_terrain_cells));
  }
  heights_ = read_raster(file_, block_);
  for (const float height : heights_) {
    if (std::isnan(height) || (height >= lowest_ground && height <= highest_ground)) continue;
    throw InputError(
        fmt::format("{} holds the height {} m; if that stands for no data, say so with "
                    "`gdal_edit.py -a_nodata {}`",
                    file_.string(), height, height));
  }
}

double Terrain::height_at(const MapPoint& cell) const {
  const auto last_row = static_cast<double>(block_.count[0] - 1),
             last_column = static_cast<double>(block_.count[1] - 1);
  double x = cell.x - static_cast<double>(block_.start[1]);
  double y = cell.y - static_cast<double>(block_.start[0]);
  if (!(x >= -0.5 && y >= -0.5 && x <= last_column + 0.5 && y <= last_row + 0.5)) return NAN;
  x = std::clamp(x, 0.0, last_column);
  y = std::clamp(y, 0.0, last_row);
  // A cell whose share is within rounding of nothing must not mask its neighbour.
  constexpr double negligible = 1e-6;
  const auto split = [](double place) {
    const auto index = static_cast<std::int64_t>(place + negligible);
    const double share = place - static_cast<double>(index);
    return std::pair(index, share < negligible ? 0 : share);
  };
  const auto [column, right] = split(x);
  const auto [row, below] = split(y);
  const auto along = [right = right](const float* left) {
    return right == 0 ? left[0] : left[0] + right * (double{left[1]} - left[0]);
  };
  const float* corner = &heights_[row * block_.count[1] + column];
  const double upper = along(corner);
  return below == 0 ? upper : upper + below * (along(corner + block_.count[1]) - upper);
}

}  // namespace nufft::sar
