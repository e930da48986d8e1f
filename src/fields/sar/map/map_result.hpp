#pragma once

#include <array>

#include "nufft/backproject.hpp"
#include "run/result_format.hpp"

namespace nufft::sar {

/// Where an image lies on a map, and how it is to be written.
struct MapLayout {
  std::string crs{};  ///< Empty for an image that is on no map.
  ImageAxis x{}, y{};
  std::array<std::int64_t, 2> looks{1, 1};  ///< Rows and columns of pixels that make one.
};

const run::ResultFormat& geotiff_format();

/// Writes the result with north up. A phase correction goes into an HDF5 file beside it.
void convert_to_geotiff(const run::Conversion& conversion, const MapLayout& layout,
                        bool has_phase_correction);

}  // namespace nufft::sar
