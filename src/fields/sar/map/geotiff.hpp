// GeoTIFF files of one band, through libtiff and libgeotiff. In a build without them, everything
// here throws an InputError that says so.

#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fields/sar/map/crs.hpp"
#include "io/array.hpp"
#include "run/output/identity.hpp"

namespace nufft::sar {

/// Places in a raster count its columns (x) and rows (y) from the middle of the first cell.
struct RasterPlacement {
  MapPoint origin;  ///< Of that middle, on the map.
  MapPoint per_column, per_row;

  [[nodiscard]] MapPoint cell_of(const MapPoint& point) const {
    const double x = point.x - origin.x, y = point.y - origin.y;
    const double area = per_column.x * per_row.y - per_column.y * per_row.x;
    return {(x * per_row.y - y * per_row.x) / area, (y * per_column.x - x * per_column.y) / area};
  }
};

/// What a file says of itself.
struct RasterHeader {
  std::int64_t rows = 0, columns = 0;
  RasterPlacement placement;
  std::string crs;           ///< For PROJ.
  std::string vertical_crs;  ///< The same, or "ellipsoid"; empty where the file does not say.
};

/// Throw an InputError that names the file and the cause.
RasterHeader read_raster_header(const std::filesystem::path& file);
/// The cells of a block of [rows, columns], scaled as the file says, with NaN for no data.
std::vector<float> read_raster(const std::filesystem::path& file, const io::Block& block);

/// Writes rows from the top down, as `fill_row` gives them. The placement has no rotation, and 0
/// stands for no data.
void write_geotiff(const std::filesystem::path& file, const Shape& shape, io::Element element,
                   const RasterPlacement& placement, const Crs& crs, const run::Identity& identity,
                   const std::function<void(std::int64_t row, void* numbers)>& fill_row);

/// Nothing for a file that `write_geotiff` did not write.
std::optional<run::Identity> read_geotiff_identity(const std::filesystem::path& file);

}  // namespace nufft::sar
