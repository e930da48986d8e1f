// The steps between the modes of one plane and the image.
//
// The phase screen and the correction for the windows depend only on the distances from the centre
// along the two axes. So each step runs over one quadrant, for which the corrections are tabulated,
// and serves up to four pixels.

#pragma once

#include "fields/radio/library/samples.hpp"
#include "math/kaiser_bessel.hpp"

namespace nufft::radio {

template <typename Real>
struct Quadrant {
  SkyGrid sky;
  double middle_depth;
  Real* corrections;  ///< 1 over the transforms of the three windows; 0 beyond the horizon.

  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t rows() const { return sky.rows / 2 + 1; }
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t columns() const { return sky.columns / 2 + 1; }

  /// z, less its middle. Pixels beyond the horizon count as on it.
  [[nodiscard]] NUFFT_HOST_DEVICE double depth(double squared_radius) const {
    return depth_at(squared_radius < 1 ? squared_radius : 1) - middle_depth;
  }

  /// Calls `visit(pixel, row mode, column mode)` for each pixel at these distances.
  template <typename Visit>
  NUFFT_HOST_DEVICE void for_each_pixel(std::int64_t up, std::int64_t right, Visit visit) const {
    const std::int64_t centre = sky.rows / 2 * sky.columns + sky.columns / 2;
    const bool has_right = 2 * right < sky.columns;
    if (2 * up < sky.rows) {
      if (has_right) visit(centre + up * sky.columns + right, up, right);
      if (right > 0) visit(centre + up * sky.columns - right, up, -right);
    }
    if (up > 0) {
      if (has_right) visit(centre - up * sky.columns + right, -up, right);
      if (right > 0) visit(centre - up * sky.columns - right, -up, -right);
    }
  }
};

/// A real image, which may be one part of a complex one.
template <typename Real>
struct Pixels {
  Real* first;
  std::int64_t stride;
  NUFFT_HOST_DEVICE Real& operator[](std::int64_t pixel) const { return first[pixel * stride]; }
};

/// Modes in FFT order: within a fine grid, or on their own.
template <typename Real>
struct PlaneModes {
  std::complex<Real>* first;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;

  [[nodiscard]] NUFFT_HOST_DEVICE std::complex<Real>& at(std::int64_t row,
                                                         std::int64_t column) const {
    return first[(row < 0 ? row + rows : row) * pitch + (column < 0 ? column + columns : column)];
  }
};

template <typename Real>
struct TabulateQuadrant {
  Quadrant<Real> quadrant;
  const double* row_factors;
  const double* column_factors;
  int width;
  double beta;
  double spacing;
  double scale;  ///< `unscaled_transform` over the transform of the window of peak 1.

  NUFFT_HOST_DEVICE void operator()(std::int64_t up, std::int64_t right) const {
    const double squared_radius = quadrant.sky.squared_radius(up, right);
    const bool is_visible = squared_radius <= 1;
    const double depth = quadrant.depth(squared_radius);
    const double factor = row_factors[up] * column_factors[right] * scale /
                          unscaled_transform(depth * spacing, width, beta);
    quadrant.corrections[up * quadrant.columns() + right] =
        is_visible ? static_cast<Real>(factor) : 0;
  }
};

template <typename Real>
struct ClearPixel {
  Pixels<Real> image;
  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t pixel) const {
    image[pixel] = 0;
  }
};

/// The phase screen of the plane at `w`, for predicting, times the correction and `scale`.
template <typename Real>
struct Screen {
  Quadrant<Real> quadrant;
  double w;
  Real scale;

  /// The distances are doubles too, so that a loop over `right` vectorises.
  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> at(double up, double right, Real correction) const {
    const double pixel = quadrant.sky.pixel;
    const double squared_radius = (up * up + right * right) * (pixel * pixel);
    return turned_by<Real>(w * quadrant.depth(squared_radius)) * (correction * scale);
  }
  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> at(std::int64_t up, std::int64_t right) const {
    return at(static_cast<double>(up), static_cast<double>(right),
              quadrant.corrections[up * quadrant.columns() + right]);
  }
};

template <typename Real>
struct AddPlane {
  static constexpr bool uses_fma = true;
  Screen<Real> screen;
  PlaneModes<Real> modes;
  Pixels<Real> image;

  NUFFT_HOST_DEVICE void operator()(std::int64_t up, std::int64_t right) const {
    const Number<Real> factor = screen.at(up, right);
    screen.quadrant.for_each_pixel(
        up, right, [&](std::int64_t pixel, std::int64_t y, std::int64_t x) {
          const Number<Real> mode = load(modes.at(y, x));
          image[pixel] += mode.real * factor.real + mode.imaginary * factor.imaginary;
        });
  }
};

template <typename Real>
struct FillPlane {
  static constexpr bool uses_fma = true;
  Screen<Real> screen;
  PlaneModes<Real> modes;
  Pixels<const Real> image;

  NUFFT_HOST_DEVICE void operator()(std::int64_t up, std::int64_t right) const {
    const Number<Real> factor = screen.at(up, right);
    screen.quadrant.for_each_pixel(up, right,
                                   [&](std::int64_t pixel, std::int64_t y, std::int64_t x) {
                                     store(modes.at(y, x), factor * image[pixel]);
                                   });
  }
};

}  // namespace nufft::radio
