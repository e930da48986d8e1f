// The steps of one level of an undecimated Haar transform; wavelet_shrinkage.cpp has the whole.
//
// A level pairs each pixel with the one `distance` further on, along each of `Axes` axes. The
// 2^Axes pixels that this links are a block. Their mean goes on to the next level, and their other
// sums with signs, divided by their number, are the details. A row is a line along the last axis.

#pragma once

#include "backend/number.hpp"
#include "solve/shrinkage.hpp"

namespace nufft {

/// The array is [images, sizes...], and the level pairs pixels along the axes from `first_axis` on.
struct HaarLevel {
  ImageStack stack;
  int first_axis;
  int number;  ///< From 0.

  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t distance() const {
    return std::int64_t{1} << number;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t pitch(int axis) const {
    return axis == 2 ? 1 : axis == 1 ? stack.sizes[2] : stack.sizes[1] * stack.sizes[2];
  }
};

/// The mean of the block that starts at each pixel, wrapping round; or with `direction` -1 the
/// adjoint of that, which is the mean of the block that ends there.
template <typename Real, int Axes>
struct AverageBlocks {
  HaarLevel level;
  int direction;
  const std::complex<Real>* input;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const auto& sizes = level.stack.sizes;
    const std::int64_t place[] = {row / sizes[1] % sizes[0], row % sizes[1], column};
    std::int64_t corners[1 << Axes] = {row * sizes[2] + column};
    for (int index = 0; index < Axes; ++index) {
      const int axis = Axes == 1 ? level.first_axis : max_dimensions - Axes + index;
      const std::int64_t other = place[axis] + direction * level.distance();
      const std::int64_t wrap = other < 0 ? sizes[axis] : other >= sizes[axis] ? -sizes[axis] : 0;
      const std::int64_t offset = (other + wrap - place[axis]) * level.pitch(axis);
      for (int corner = 0; corner < 1 << index; ++corner)
        corners[corner + (1 << index)] = corners[corner] + offset;
    }
    Number<Real> sum{0, 0};
    for (const std::int64_t corner : corners) sum = sum + load(input[corner]);
    store(output[corners[0]], sum * (Real{1} / (1 << Axes)));
  }
};

/// Sums and differences along each axis in turn. Done twice, it multiplies by the block's size.
template <int Axes, typename Real>
NUFFT_HOST_DEVICE void haar_butterflies(Number<Real> (&block)[1 << Axes]) {
  for (int axis = 0; axis < Axes; ++axis) {
    for (int corner = 0; corner < 1 << Axes; ++corner) {
      if ((corner >> axis & 1) != 0) continue;
      const Number<Real> low = block[corner];
      const Number<Real> high = block[corner + (1 << axis)];
      block[corner] = low + high;
      block[corner + (1 << axis)] = {low.real - high.real, low.imaginary - high.imaginary};
    }
  }
}

/// Clips each detail's magnitude at the threshold, and adds the adjoint transform of the clipped
/// details to `removed`. That is the gradient of the sum of their Huber functions, which is added
/// to `costs`. Blocks that would wrap round are left out.
///
/// Overlapping blocks would add to the same pixels, so each call takes only those of one `colour`:
/// bit i of it says whether a block starts in an odd or an even run of `distance` pixels on axis i.
/// Rows and columns count those starts.
template <typename Real, int Axes>
struct ClipDetails {
  HaarLevel level;
  std::array<std::int64_t, max_dimensions> starts;  ///< Of one colour, on each axis.
  int colour;
  Real strength;
  Real share;  ///< Multiplies the costs.
  const Real* steps;
  const std::complex<Real>* input;
  std::complex<Real>* removed;
  Real* costs;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const auto& sizes = level.stack.sizes;
    const std::int64_t image = row / (starts[0] * starts[1]);
    std::int64_t place[] = {row / starts[1] % starts[0], row % starts[1], column};
    std::int64_t corners[1 << Axes] = {0};
    for (int index = 0; index < Axes; ++index) {
      const int axis = Axes == 1 ? level.first_axis : max_dimensions - Axes + index;
      place[axis] += ((place[axis] >> level.number) + (colour >> index & 1)) << level.number;
      if (place[axis] + level.distance() >= sizes[axis]) return;
      for (int corner = 0; corner < 1 << index; ++corner)
        corners[corner + (1 << index)] = corners[corner] + level.distance() * level.pitch(axis);
    }
    const std::int64_t first =
        ((image * sizes[0] + place[0]) * sizes[1] + place[1]) * sizes[2] + place[2];
    clip(first, corners, strength * steps[image]);
  }

 private:
  NUFFT_HOST_DEVICE void clip(std::int64_t first, const std::int64_t (&corners)[1 << Axes],
                              Real threshold) const {
    constexpr int size = 1 << Axes;
    constexpr Real unit = Real{1} / size;
    Number<Real> block[size];
    for (int corner = 0; corner < size; ++corner)
      block[corner] = load(input[first + corners[corner]]) * unit;
    haar_butterflies<Axes>(block);
    block[0] = {0, 0};
    Real cost = 0;
    for (int corner = 1; corner < size; ++corner) {
      const Number<Real> detail = block[corner];
      const Real length =
          std::sqrt(detail.real * detail.real + detail.imaginary * detail.imaginary);
      const Real clipped = length < threshold ? length : threshold;
      cost += clipped * (length - clipped / 2);
      block[corner] = detail * (unit * threshold / (length < threshold ? threshold : length));
    }
    haar_butterflies<Axes>(block);
    for (int corner = 0; corner < size; ++corner) {
      std::complex<Real>& sum = removed[first + corners[corner]];
      store(sum, load(sum) + block[corner]);
    }
    costs[first] += share * cost;
  }
};

/// output = kept - share removed. With `input`, the costs also lose half the square of the whole
/// change, which turns the envelope of the penalty at the input into its value at the output.
template <typename Real>
struct RemoveDetails {
  Real share;
  const std::complex<Real>* kept;
  const std::complex<Real>* removed;
  const std::complex<Real>* input;
  std::complex<Real>* output;
  Real* costs;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    const Number<Real> result = load(kept[index]) + load(removed[index]) * -share;
    store(output[index], result);
    if (input == nullptr) return;
    const Number<Real> change = result + load(input[index]) * Real{-1};
    costs[index] -= (change.real * change.real + change.imaginary * change.imaginary) / 2;
  }
};

}  // namespace nufft
