#include "fields/radio/library/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "nufft/errors.hpp"

namespace nufft::radio {

void Reach::include(const double* uvw, double hertz) {
  const double per_metre = hertz / light_speed;
  along_axis = std::max(along_axis, std::max(std::fabs(uvw[0]), std::fabs(uvw[1])) * per_metre);
  in_plane = std::max(in_plane, std::sqrt(uvw[0] * uvw[0] + uvw[1] * uvw[1]) * per_metre);
  w = std::max(w, std::fabs(uvw[2]) * per_metre);
}

void validate(const Coverage& coverage, std::int64_t first_row) {
  for (std::int64_t index = 0; index < std::ssize(coverage.frequencies); ++index) {
    const double hertz = coverage.frequencies[index];
    if (std::isfinite(hertz) && hertz > 0) continue;
    throw InputError(fmt::format("the frequency of channel {} is {}; it must be above 0, in hertz",
                                 index, hertz));
  }
  for (std::int64_t index = 0; index < std::ssize(coverage.uvw); ++index) {
    if (std::isfinite(coverage.uvw[index])) continue;
    throw InputError(fmt::format("the coordinate {} of row {} is {}", "uvw"[index % 3],
                                 first_row + index / 3, coverage.uvw[index]));
  }
}

void validate(const SkyGrid& sky) {
  if (std::min(sky.rows, sky.columns) < 1 || std::max(sky.rows, sky.columns) > max_image_edge) {
    throw InputError(fmt::format("the image has the size [{}, {}]; each must be from 1 to {}",
                                 sky.rows, sky.columns, max_image_edge));
  }
  if (!(sky.pixel >= 1e-30 && sky.pixel <= 1)) {
    throw InputError(
        fmt::format("pixel is {} radians; it must be from 1e-30 to 1 radian", sky.pixel));
  }
}

Reach reach_of(const Coverage& coverage) {
  Reach reach;
  if (coverage.samples() == 0) return reach;
  std::vector<double> highest;
  for (std::int64_t first = 0; first < std::ssize(coverage.frequencies); first += coverage.channels)
    highest.push_back(std::ranges::max(coverage.frequencies.subspan(first, coverage.channels)));
  for (std::int64_t row = 0; row < coverage.rows(); ++row) {
    reach.include(&coverage.uvw[3 * row],
                  highest[coverage.windows.empty() ? 0 : coverage.windows[row]]);
  }
  return reach;
}

}  // namespace nufft::radio
