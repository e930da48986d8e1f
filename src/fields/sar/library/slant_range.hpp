#pragma once

// Distances from an antenna, to far less than a wavelength however far away it is.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "math/double_double.hpp"
#include "nufft/macros.hpp"

namespace nufft {

inline constexpr double speed_of_light = 299792458;

struct Vector3 {
  double x = 0, y = 0, z = 0;
};

NUFFT_HOST_DEVICE Vector3 operator-(const Vector3& left, const Vector3& right) {
  return {left.x - right.x, left.y - right.y, left.z - right.z};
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

/// A number as its nearest integer and what is left, in [-1/2, 1/2].
template <typename Real>
struct Rounded {
  std::int32_t whole;  ///< Meaningful below 2^22 in single precision and 2^31 in double.
  Real rest;
};

/// Rounds by adding a number whose ulp is 1, which no processor's slow conversion unit has to see.
template <typename Real>
NUFFT_HOST_DEVICE Rounded<Real> round_off(Real value) {
  if constexpr (sizeof(Real) == 4) {
    const float shifted = value + 0x1.8p23F;
    std::int32_t bits;
    std::memcpy(&bits, &shifted, sizeof bits);
    return {bits - 0x4B400000, value - (shifted - 0x1.8p23F)};
  } else {
    const double shifted = value + 0x1.8p52;
    std::int64_t bits;
    std::memcpy(&bits, &shifted, sizeof bits);
    return {static_cast<std::int32_t>(bits), value - (shifted - 0x1.8p52)};
  }
}

/// A position whose grid coordinates, start + index step, are not rounded.
struct ExactPoint {
  DoubleDouble x, y, z;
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
