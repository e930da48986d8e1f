#pragma once

#include <optional>
#include <span>

#include "fields/sar/map/geotiff.hpp"
#include "io/formats.hpp"

namespace nufft::sar {

/// A GeoTIFF of heights, in any projection. Only the part under the image is held.
class Terrain {
 public:
  /// `heights_above` overrides the file: "ellipsoid", "EGM96", "EGM2008" or an EPSG code; or empty.
  Terrain(const std::filesystem::path& file, const std::string& heights_above);

  /// Where a place lies among the file's columns and rows. It is smooth, and so may be
  /// interpolated.
  [[nodiscard]] MapPoint cell_of(const Geodetic& place) const;
  /// What makes the file's heights there ones above the ellipsoid.
  [[nodiscard]] double datum_at(const Geodetic& place) const {
    return geoid_ ? geoid_->height_at(place) : 0;
  }

  /// Reads what lies around these cells. Throws an InputError if that is nothing, or too much.
  void load(std::span<const MapPoint> cells);
  /// Bilinear between the four cells around. NaN outside the raster, and where one of them has no
  /// data. Any number of threads may call it.
  [[nodiscard]] double height_at(const MapPoint& cell) const;

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// For the summary: what the heights were taken to be.
  [[nodiscard]] const std::string& note() const { return note_; }

 private:
  std::filesystem::path file_;
  RasterHeader header_;
  Crs crs_;
  std::optional<Geoid> geoid_;
  std::string note_;
  io::Block block_;
  std::vector<float> heights_;
};

extern const io::Format terrain_format;

}  // namespace nufft::sar
