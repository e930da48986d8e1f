// The steps between the modes of one plane and the image.
//
// The phase screen and the correction for the windows depend only on the distances from the centre
// along the two axes. So each step runs over one quadrant, and serves up to four pixels. An image
// is corrected once, at the end. A model must stay as it is, so its corrections are tabulated.

#pragma once

#include "fields/radio/library/samples.hpp"
#include "math/kaiser_bessel.hpp"

namespace nufft::radio {

struct Quadrant {
  SkyGrid sky;
  double middle_depth;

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

/// 1 over the transforms of the three windows, times `scale`; 0 beyond the horizon.
struct Correction {
  Quadrant quadrant;
  const double* row_factors;
  const double* column_factors;
  int width;
  double beta;
  double spacing;
  double scale;

  [[nodiscard]] NUFFT_HOST_DEVICE double at(std::int64_t up, std::int64_t right) const {
    const double squared_radius = quadrant.sky.squared_radius(up, right);
    if (squared_radius > 1) return 0;
    return row_factors[up] * column_factors[right] * scale /
           unscaled_transform(quadrant.depth(squared_radius) * spacing, width, beta);
  }
};

template <typename Real>
struct TabulateCorrection {
  Correction correction;
  Real* table;

  NUFFT_HOST_DEVICE void operator()(std::int64_t up, std::int64_t right) const {
    table[up * correction.quadrant.columns() + right] = static_cast<Real>(correction.at(up, right));
  }
};

template <typename Real>
struct CorrectImage {
  Correction correction;
  Pixels<Real> image;

  NUFFT_HOST_DEVICE void operator()(std::int64_t up, std::int64_t right) const {
    const double factor = correction.at(up, right);
    correction.quadrant.for_each_pixel(up, right,
                                       [&](std::int64_t pixel, std::int64_t, std::int64_t) {
                                         image[pixel] = static_cast<Real>(image[pixel] * factor);
                                       });
  }
};

template <typename Real>
struct ClearPixel {
  Pixels<Real> image;
  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t pixel) const {
    image[pixel] = 0;
  }
};

/// The phase screen of the plane at `w`, for predicting.
template <typename Real>
struct Screen {
  Quadrant quadrant;
  double w;
  const Real* corrections;  ///< Over the quadrant; null when forming an image.

  /// The distances are doubles, so that a loop over `right` vectorises.
  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> at(double up, double right) const {
    const double pixel = quadrant.sky.pixel;
    return turned_by<Real>(w * quadrant.depth((up * up + right * right) * (pixel * pixel)));
  }
  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> corrected_at(std::int64_t up, int right) const {
    return at(static_cast<double>(up), right) * corrections[up * quadrant.columns() + right];
  }
};

template <typename Real>
struct AddPlane {
  static constexpr bool uses_fma = true;
  Screen<Real> screen;
  PlaneModes<Real> modes;
  Pixels<Real> image;

  NUFFT_HOST_DEVICE void operator()(std::int64_t up, std::int64_t right) const {
    const Number<Real> factor = screen.at(static_cast<double>(up), static_cast<double>(right));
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
    const Number<Real> factor = screen.corrected_at(up, static_cast<int>(right));
    screen.quadrant.for_each_pixel(up, right,
                                   [&](std::int64_t pixel, std::int64_t y, std::int64_t x) {
                                     store(modes.at(y, x), factor * image[pixel]);
                                   });
  }
};

}  // namespace nufft::radio
