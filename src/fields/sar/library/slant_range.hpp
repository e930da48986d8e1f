#pragma once

// Distances from an antenna, to far less than a wavelength however far away it is.

#include <cmath>
#include <cstdint>

#include "math/double_double.hpp"
#include "math/whole_numbers.hpp"
#include "nufft/macros.hpp"

namespace nufft {

inline constexpr double speed_of_light = 299792458;

struct Vector3 {
  double x = 0, y = 0, z = 0;
};

NUFFT_HOST_DEVICE Vector3 operator-(const Vector3& left, const Vector3& right) {
  return {left.x - right.x, left.y - right.y, left.z - right.z};
}

NUFFT_HOST_DEVICE Vector3 operator+(const Vector3& left, const Vector3& right) {
  return {left.x + right.x, left.y + right.y, left.z + right.z};
}

NUFFT_HOST_DEVICE Vector3 operator*(const Vector3& vector, double factor) {
  return {vector.x * factor, vector.y * factor, vector.z * factor};
}

NUFFT_HOST_DEVICE Vector3 cross(const Vector3& left, const Vector3& right) {
  return {left.y * right.z - left.z * right.y, left.z * right.x - left.x * right.z,
          left.x * right.y - left.y * right.x};
}

NUFFT_HOST_DEVICE Vector3 absolute(const Vector3& vector) {
  return {std::fabs(vector.x), std::fabs(vector.y), std::fabs(vector.z)};
}

NUFFT_HOST_DEVICE double dot(const Vector3& left, const Vector3& right, double addend = 0) {
  return std::fma(left.x, right.x, std::fma(left.y, right.y, std::fma(left.z, right.z, addend)));
}

NUFFT_HOST_DEVICE double length(const Vector3& vector) { return std::sqrt(dot(vector, vector)); }

/// False for a length that is not finite, or is so large that it can only be a file's fill value.
NUFFT_HOST_DEVICE bool is_valid_length(double metres) { return std::fabs(metres) <= 1e12; }

NUFFT_HOST_DEVICE bool is_valid_position(const Vector3& point) {
  return is_valid_length(point.x) && is_valid_length(point.y) && is_valid_length(point.z);
}

/// The least box around some points, with its edges along the axes.
struct Bounds {
  Vector3 lowest{HUGE_VAL, HUGE_VAL, HUGE_VAL}, highest{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};

  NUFFT_HOST_DEVICE void include(const Bounds& other) {
    const auto lesser = [](double left, double right) { return left < right ? left : right; };
    const auto greater = [](double left, double right) { return left > right ? left : right; };
    lowest = {lesser(lowest.x, other.lowest.x), lesser(lowest.y, other.lowest.y),
              lesser(lowest.z, other.lowest.z)};
    highest = {greater(highest.x, other.highest.x), greater(highest.y, other.highest.y),
               greater(highest.z, other.highest.z)};
  }
  NUFFT_HOST_DEVICE void include(const Vector3& point) { include(Bounds{point, point}); }
  [[nodiscard]] NUFFT_HOST_DEVICE bool is_empty() const { return lowest.x > highest.x; }
  [[nodiscard]] NUFFT_HOST_DEVICE Vector3 middle() const { return (lowest + highest) * 0.5; }
  [[nodiscard]] NUFFT_HOST_DEVICE Vector3 half() const { return (highest - lowest) * 0.5; }
};

/// An antenna as seen from the centre of the scene.
struct alignas(16) Antenna {
  Vector3 offset;
  double range = 0;  ///< The length of `offset`.
};

/// numerator / (sqrt(square) + addend), to about two ulp. The square is positive.
NUFFT_HOST_DEVICE double over_root_plus(double numerator, double square, double addend) {
#if defined(__CUDA_ARCH__)
  // One third-order step from each 20-bit estimate: a third of the instructions that the
  // correctly rounded operations take.
  double estimate;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(square));
  const double root = square * estimate;
  const double root_defect = fma(-root, estimate, 1.0);
  const double sum = fma(root * root_defect, fma(root_defect, 0.375, 0.5), root + addend);
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(sum));
  const double defect = fma(-sum, estimate, 1.0);
  const double quotient = numerator * estimate;
  return fma(quotient, fma(defect, defect, defect), quotient);
#else
  return numerator / (std::sqrt(square) + addend);
#endif
}

/// Half of |a - q| - |a|, for a pixel q relative to the centre of the scene; `half_square` is
/// |q|^2 / 2. The difference of the squares has no cancellation, so the error is a few ulp of |q|.
NUFFT_HOST_DEVICE double half_range_change(const Antenna& antenna, const Vector3& pixel,
                                           double half_square) {
  const Vector3 path = pixel - antenna.offset;
  constexpr double never_zero = 0x1p-600;
  return over_root_plus(-dot(antenna.offset, pixel, -half_square), dot(path, path, never_zero),
                        antenna.range);
}

/// The mean of |a - q| - |a| over one or two antennas.
NUFFT_HOST_DEVICE double range_change(const Antenna* antennas, int antenna_count,
                                      const Vector3& pixel) {
  const double half_square = dot(pixel, pixel) / 2;
  const double first = half_range_change(antennas[0], pixel, half_square);
  return first + (antenna_count == 2 ? half_range_change(antennas[1], pixel, half_square) : first);
}

/// The pulses that saw a pixel, by their indices in the whole aperture.
struct Dwell {
  std::int32_t first = 0, end = 0x7FFFFFFF;

  [[nodiscard]] NUFFT_HOST_DEVICE bool holds(std::int32_t pulse) const {
    return pulse >= first && pulse < end;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE bool covers(Dwell other) const {
    return first <= other.first && end >= other.end;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE bool meets(Dwell other) const {
    return first < end && first < other.end && end > other.first;
  }
};

/// A position whose grid coordinates, start + index step, are not rounded.
struct ExactPoint {
  DoubleDouble x, y, z;
  Dwell dwell{};
};

NUFFT_HOST_DEVICE DoubleDouble add(DoubleDouble left, DoubleDouble right) {
  const DoubleDouble sum = exact_sum(left.high, right.high);
  return exact_sum(sum.high, sum.low + (left.low + right.low));
}

NUFFT_HOST_DEVICE DoubleDouble exact_distance(const Vector3& from, const ExactPoint& to) {
  const DoubleDouble x = add(to.x, {-from.x, 0});
  const DoubleDouble y = add(to.y, {-from.y, 0});
  const DoubleDouble z = add(to.z, {-from.z, 0});
  const DoubleDouble square = add(add(multiply(x, x), multiply(y, y)), multiply(z, z));
  const double root = std::sqrt(square.high);
  if (root == 0) return {};
  return {root, (std::fma(-root, root, square.high) + square.low) / (2 * root)};
}

/// The geometry of one pulse, as it is stored.
struct Track {
  Vector3 transmitter, receiver;
  DoubleDouble reference_range;
};

/// The seconds by which the echo from a point follows that from the reference range.
NUFFT_HOST_DEVICE DoubleDouble echo_delay(const Track& track, const ExactPoint& point) {
  const DoubleDouble path =
      add(exact_distance(track.transmitter, point), exact_distance(track.receiver, point));
  const DoubleDouble reference{-2 * track.reference_range.high, -2 * track.reference_range.low};
  return multiply(add(path, reference), divide(1, speed_of_light));
}

}  // namespace nufft
