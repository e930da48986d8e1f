#pragma once

// Which datasets of a file look like the inputs of a job, judged by their names and shapes.

#include <optional>
#include <string>
#include <vector>

#include "io/inputs.hpp"

namespace nufft::io {

/// The names are empty where nothing looks right.
struct TransformRoles {
  std::vector<std::string> points{};
  std::vector<std::string> values{};
  std::optional<std::string> weights{};
  std::optional<Coordinates> coordinates{};
  bool has_stored_weights = false;  ///< Within records, which need no key for them.
  std::string objection{};          ///< Why the points and values do not go together as they are.
  Shape modes{};                    ///< Where the file states them.
};

TransformRoles guess_transform(const std::filesystem::path& file, const FileListing& listing);

struct RadarRoles {
  std::string values{};
  std::string frequencies{};
  std::vector<std::string> positions{};
  std::optional<std::string> reference_range{};
};

/// Empty unless there are frequencies, positions, and a phase history that matches both.
std::optional<RadarRoles> guess_radar(const std::filesystem::path& file,
                                      const FileListing& listing);

struct Extent {
  double least;
  double most;
};

/// Of each coordinate of points [sets, M, d]; NaNs do not count.
std::vector<Extent> coordinate_extents(const Array& points);

}  // namespace nufft::io
