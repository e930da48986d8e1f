// Where the pixels of a sky image lie, and where an interferometer's samples do.

#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "math/double_double.hpp"

namespace nufft::radio {

inline constexpr double light_speed = 299792458;
/// Samples are numbered in 32 bits within one operator. A job with more has several pieces.
inline constexpr std::int64_t max_samples = (std::int64_t{1} << 31) - 1;
inline constexpr std::int64_t max_image_edge = std::int64_t{1} << 17;

/// Pixel [iy, ix] is at l = -(ix - columns/2) pixel, towards east, and m = (iy - rows/2) pixel,
/// towards north.
struct SkyGrid {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  double pixel = 0;  ///< In radians.

  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t pixels() const { return rows * columns; }
  /// l^2 + m^2, so many pixels from the centre. It is above 1 beyond the horizon.
  [[nodiscard]] NUFFT_HOST_DEVICE double squared_radius(std::int64_t up, std::int64_t right) const {
    return static_cast<double>(up * up + right * right) * (pixel * pixel);
  }
};

/// n - 1 = sqrt(1 - l^2 - m^2) - 1, without its cancellation.
NUFFT_HOST_DEVICE double depth_at(double squared_radius) {
  return -squared_radius / (1 + std::sqrt(1 - squared_radius));
}

/// The samples of an observation, in host memory. A sample is one channel of one row, and the
/// row's coordinates serve all of its channels.
struct Coverage {
  std::span<const double> uvw{};            ///< [rows, 3], in metres.
  std::span<const double> frequencies{};    ///< [windows, channels], in hertz.
  std::span<const std::int32_t> windows{};  ///< Each row's spectral window; empty for the first.
  std::int64_t channels = 0;

  [[nodiscard]] std::int64_t rows() const { return std::ssize(uvw) / 3; }
  [[nodiscard]] std::int64_t samples() const { return rows() * channels; }
  /// Where the row's channels start among the frequencies.
  [[nodiscard]] std::int64_t first_frequency(std::int64_t row) const {
    return windows.empty() ? 0 : windows[row] * channels;
  }
};

/// The largest coordinates of some samples, in wavelengths.
struct Reach {
  double along_axis = 0;  ///< |u| or |v|.
  double in_plane = 0;    ///< sqrt(u^2 + v^2).
  double w = 0;

  /// Takes in rows of three coordinates, in metres.
  void include(std::span<const double> uvw, double hertz);
};

/// Throws an InputError that names the first coordinate or frequency that cannot be used. Rows are
/// counted from `first_row`.
void validate(const Coverage& coverage, std::int64_t first_row = 0, int threads = 1);
void validate(const SkyGrid& sky);
Reach reach_of(const Coverage& coverage, int threads = 1);

/// Turns metres into cycles per pixel.
inline DoubleDouble cycles_per_metre(double hertz, double pixel) {
  return multiply(divide(hertz, light_speed), {pixel, 0});
}

}  // namespace nufft::radio
