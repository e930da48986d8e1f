// The element-wise steps of coil maps and of off-resonance.

#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "backend/number.hpp"
#include "backend/reductions.hpp"
#include "math/modes.hpp"

namespace nufft::mri {

/// The maps of some coils, for images that may each have a set of their own.
template <typename Real>
struct PassMaps {
  std::int64_t pixels;
  std::int64_t coils;
  const std::complex<Real>* numbers;
  std::int64_t set_pitch;
  const std::int64_t* set_of_image;

  [[nodiscard]] NUFFT_HOST_DEVICE const std::complex<Real>* of(std::int64_t image) const {
    return numbers + (set_of_image == nullptr ? 0 : set_of_image[image] * set_pitch);
  }
};

/// From [images, pixels] to [images, coils, pixels], whose first two axes make the rows.
template <typename Real>
struct ApplyMaps {
  PassMaps<Real> maps;
  const std::complex<Real>* images;
  std::complex<Real>* coil_images;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t pixel) const {
    const std::int64_t image = row / maps.coils;
    const std::int64_t coil = row - image * maps.coils;
    store(coil_images[row * maps.pixels + pixel],
          load(images[image * maps.pixels + pixel]) *
              load(maps.of(image)[coil * maps.pixels + pixel]));
  }
};

/// The adjoint, added to `earlier` unless that is null. It may be the output.
template <typename Real>
struct CombineCoils {
  PassMaps<Real> maps;
  const std::complex<Real>* coil_images;
  const std::complex<Real>* earlier;
  std::complex<Real>* images;

  NUFFT_HOST_DEVICE void operator()(std::int64_t image, std::int64_t pixel) const {
    const std::int64_t index = image * maps.pixels + pixel;
    const std::complex<Real>* own = maps.of(image) + pixel;
    const std::complex<Real>* values = coil_images + image * maps.coils * maps.pixels + pixel;
    Number<Real> sum = earlier == nullptr ? Number<Real>{0, 0} : load(earlier[index]);
    for (std::int64_t coil = 0; coil < maps.coils; ++coil)
      sum = sum + conjugate(load(own[coil * maps.pixels])) * load(values[coil * maps.pixels]);
    store(images[index], sum);
  }
};

/// Catmull-Rom interpolation from `cells` periodic samples to the modes.
template <typename Real>
struct CubicAxis {
  std::int64_t cells;
  std::int64_t modes;
  ModeOrder order;

  /// The samples lie `pitch` apart.
  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> at(std::int64_t index,
                                                  const std::complex<Real>* samples,
                                                  std::int64_t pitch) const {
    const std::int64_t scaled =
        mode_at_index(index, modes, order) * cells + (cells / 2 + 2 * cells) * modes;
    const std::int64_t cell = scaled / modes;
    const Real t = static_cast<Real>(scaled - cell * modes) / static_cast<Real>(modes);
    const Real s = 1 - t;
    const auto sample = [&](int tap) { return load(samples[(cell + tap) % cells * pitch]); };
    return sample(-1) * (-t * s * s / 2) + sample(0) * (s * (1 + t - 3 * t * t / 2)) +
           sample(1) * (t * (1 + s - 3 * s * s / 2)) + sample(2) * (-s * t * t / 2);
  }
};

/// From [rows, cells] to [rows, modes].
template <typename Real>
struct InterpolateAlongLines {
  CubicAxis<Real> axis;
  const std::complex<Real>* input;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    store(output[row * axis.modes + index], axis.at(index, input + row * axis.cells, 1));
  }
};

/// From [outer, cells, length] to [outer, modes, length], whose first two axes make the rows.
template <typename Real>
struct InterpolateBetweenLines {
  CubicAxis<Real> axis;
  std::int64_t length;
  const std::complex<Real>* input;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const std::complex<Real>* samples = input + row / axis.modes * axis.cells * length + column;
    store(output[row * length + column], axis.at(row % axis.modes, samples, length));
  }
};

template <typename Real>
struct AddSquares {
  const std::complex<Real>* image;
  Real* sums;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t pixel) const {
    const Number<Real> value = load(image[pixel]);
    sums[pixel] += value.real * value.real + value.imaginary * value.imaginary;
  }
};

/// Turns those sums into the factors that normalise the maps, or clear them.
template <typename Real>
struct ChooseGains {
  Real least;
  const std::complex<Real>* eigenvalues;
  Real* gains;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t pixel) const {
    const bool is_inside = load(eigenvalues[pixel]).real >= least && gains[pixel] > 0;
    gains[pixel] = is_inside ? 1 / std::sqrt(gains[pixel]) : 0;
  }
};

template <typename Real>
struct ApplyGains {
  const Real* gains;
  std::complex<Real>* image;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t pixel) const {
    store(image[pixel], load(image[pixel]) * gains[pixel]);
  }
};

/// output = input factors, or with their conjugates, added to the output if it `adds`. Each run of
/// `rows_per_set` rows has its own factors, of which there are `period`, repeated along a row.
template <typename Real>
struct ApplySegment {
  std::int64_t length;
  std::int64_t period;
  std::int64_t rows_per_set;
  bool conjugates;
  bool adds;
  const std::complex<Real>* factors;
  const std::complex<Real>* input;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const std::int64_t place =
        period == length ? column : static_cast<std::int64_t>(column % period);
    const Number<Real> factor = load(factors[row / rows_per_set * period + place]);
    const std::int64_t index = row * length + column;
    const Number<Real> product = load(input[index]) * (conjugates ? conjugate(factor) : factor);
    store(output[index], adds ? load(output[index]) + product : product);
  }
};

/// The pixels around the centre of each image. A row is one line of the smaller images.
template <typename Real>
struct CropImages {
  std::array<std::int64_t, 3> from, to;
  ModeOrder order;
  const std::complex<Real>* input;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const std::int64_t place[] = {row / to[1] % to[0], row % to[1], column};
    std::int64_t index = row / (to[0] * to[1]);
    for (int axis = 0; axis < 3; ++axis) {
      index = index * from[axis] +
              index_of_mode(mode_at_index(place[axis], to[axis], order), from[axis], order);
    }
    store(output[row * to[2] + column], load(input[index]));
  }
};

/// values^H W values of each row, where each run of `rows_per_set` rows has its own weights.
template <typename Real>
struct MeasureEnergy : Sum {
  std::int64_t length;
  std::int64_t rows_per_set;
  const Real* weights;  ///< Null for ones.
  const std::complex<Real>* values;
  double* totals;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t point) const {
    const Number<Real> value = load(values[row * length + point]);
    const double weight = weights == nullptr ? 1 : weights[row / rows_per_set * length + point];
    return weight == 0 ? 0 : weight * inner(value, value);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double total) const { totals[row] = total; }
};

}  // namespace nufft::mri
