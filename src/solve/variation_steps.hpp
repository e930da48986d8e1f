// The steps of total variation's proximal map; variation_shrinkage.cpp has the whole.
//
// D takes the difference from each pixel to the next, along the axes of space and across frames,
// and is 0 at the end of an axis. The dual array has a whole copy of the images for each of those
// axes. A row is a line along the last axis.

#pragma once

#include "backend/number.hpp"
#include "solve/shrinkage.hpp"

namespace nufft {

/// The three axes of space, and then the frames.
inline constexpr int variation_axes = max_dimensions + 1;

template <typename Real>
struct VariationState {
  ImageStack stack;
  std::int64_t images_per_frame;
  std::array<std::int64_t, variation_axes> lengths;
  std::array<std::int64_t, variation_axes> pitches;
  std::array<std::complex<Real>*, variation_axes> duals;  ///< Null where an axis has no penalty.
  Real strength;
  Real frame_strength;
  const Real* steps;

  struct Pixel {
    std::int64_t image;
    std::int64_t index;
    std::int64_t place[variation_axes];
  };

  [[nodiscard]] NUFFT_HOST_DEVICE Pixel locate(std::int64_t row, std::int64_t column) const {
    const std::int64_t plane = row / lengths[1];
    const std::int64_t image = plane / lengths[0];
    return {
        image,
        row * lengths[2] + column,
        {plane - image * lengths[0], row - plane * lengths[1], column, image / images_per_frame}};
  }

  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> difference(const std::complex<Real>* images,
                                                          const Pixel& pixel, int axis) const {
    if (pixel.place[axis] + 1 == lengths[axis]) return {0, 0};
    return load(images[pixel.index + pitches[axis]]) + load(images[pixel.index]) * Real{-1};
  }
};

template <typename Real>
NUFFT_HOST_DEVICE Real squared_length(Number<Real> value) {
  return value.real * value.real + value.imaginary * value.imaginary;
}

/// output = input - D^H dual
template <typename Real>
struct SubtractDivergence {
  VariationState<Real> state;
  const std::complex<Real>* input;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const auto pixel = state.locate(row, column);
    Number<Real> sum = load(input[pixel.index]);
    for (int axis = 0; axis < variation_axes; ++axis) {
      const std::complex<Real>* dual = state.duals[axis];
      if (dual == nullptr) continue;
      sum = sum + load(dual[pixel.index]);
      if (pixel.place[axis] > 0)
        sum = sum + load(dual[pixel.index - state.pitches[axis]]) * Real{-1};
    }
    store(output[pixel.index], sum);
  }
};

/// Adds `rate` D images to the dual, and shortens it to the threshold: the axes of space as one
/// vector, and that of the frames alone.
template <typename Real>
struct AscendDual {
  VariationState<Real> state;
  Real rate;
  const std::complex<Real>* images;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const auto pixel = state.locate(row, column);
    ascend<0, max_dimensions>(pixel, state.strength);
    if (state.duals[max_dimensions] != nullptr)
      ascend<max_dimensions, variation_axes>(pixel, state.frame_strength);
  }

 private:
  template <int First, int End>
  NUFFT_HOST_DEVICE void ascend(const typename VariationState<Real>::Pixel& pixel,
                                Real strength) const {
    Number<Real> moved[variation_axes] = {};
    Real square = 0;
    for (int axis = First; axis < End; ++axis) {
      if (state.duals[axis] == nullptr) continue;
      moved[axis] =
          load(state.duals[axis][pixel.index]) + state.difference(images, pixel, axis) * rate;
      square += squared_length(moved[axis]);
    }
    const Real threshold = strength * state.steps[pixel.image];
    const Real length = std::sqrt(square);
    const Real factor = length > threshold ? threshold / length : 1;
    for (int axis = First; axis < End; ++axis) {
      if (state.duals[axis] != nullptr) store(state.duals[axis][pixel.index], moved[axis] * factor);
    }
  }
};

template <typename Real>
struct MeasureVariation {
  VariationState<Real> state;
  const std::complex<Real>* images;
  Real* costs;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const auto pixel = state.locate(row, column);
    Real square = 0;
    for (int axis = 0; axis < max_dimensions; ++axis)
      square += squared_length(state.difference(images, pixel, axis));
    const Real change = std::sqrt(squared_length(state.difference(images, pixel, max_dimensions)));
    costs[pixel.index] = state.steps[pixel.image] *
                         (state.strength * std::sqrt(square) + state.frame_strength * change);
  }
};

}  // namespace nufft
