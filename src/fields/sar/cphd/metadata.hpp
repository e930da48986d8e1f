// What imaging needs of a CPHD file's XML block.

#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "fields/sar/map/ground_pixels.hpp"
#include "io/encoding.hpp"

namespace nufft::sar::cphd {

/// The file's own coordinates on the ground, IAX and IAY, in metres. They lie on a plane, or at one
/// height above the ellipsoid, where they are linear in latitude and longitude.
struct ImageSurface {
  Vector3 origin;
  Geodetic origin_place;
  bool is_planar = true;
  Vector3 along_x, along_y;  ///< Per metre: a unit vector, or radians of longitude and latitude.

  [[nodiscard]] GroundPoint locate(const MapPoint& point) const;
  [[nodiscard]] MapPoint coordinates_of(const Vector3& position) const;
};

/// Of a polynomial in IAX and IAY.
struct Polynomial {
  std::vector<std::vector<double>> coefficients;  ///< By the power of x, and then of y.

  [[nodiscard]] double at(const MapPoint& point) const;
  [[nodiscard]] bool is_constant() const;
};

struct Channel {
  std::string name;
  std::int64_t vectors = 0, samples = 0;
  std::int64_t signal_offset = 0, parameter_offset = 0;  ///< In the file.
  MapPoint area_lowest, area_highest;
  Polynomial dwell_middle, dwell_length;  ///< Seconds.
};

struct Metadata {
  std::filesystem::path file;
  std::string version;
  std::string obstacle;  ///< Why its samples cannot be read; empty if they can.
  int phase_sign = -1;   ///< SGN.
  io::Encoding encoding;
  ImageSurface surface;
  std::int64_t parameter_words = 0;                 ///< For each vector, of 8 bytes each.
  std::map<std::string, std::int64_t> first_words;  ///< Of the parameters that are used and there.
  std::vector<Channel> channels;
  std::string reference_channel;

  /// Throws an InputError that names the cause. Every array then lies within its block.
  static Metadata read(const std::filesystem::path& file);
  /// The reference channel for an empty name. Throws an InputError that lists the others.
  [[nodiscard]] const Channel& channel(const std::string& name) const;
};

}  // namespace nufft::sar::cphd
