// A penalty R, as the proximal solver sees it: through the map that shrinks images towards it.

#pragma once

#include <array>
#include <complex>
#include <memory>

#include "backend/device.hpp"
#include "core/sizes.hpp"
#include "nufft/penalty.hpp"

namespace nufft {

/// An array [images, sizes...] in C order. An image of fewer than three axes starts with ones.
struct ImageStack {
  std::int64_t images = 1;
  std::array<std::int64_t, max_dimensions> sizes{1, 1, 1};

  /// Axes of length 1 are moved to the front.
  static ImageStack of(const Shape& shape, std::int64_t images);

  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t pixels() const {
    return sizes[0] * sizes[1] * sizes[2];
  }
  [[nodiscard]] std::int64_t size() const { return images * pixels(); }
  /// Along the last axis.
  [[nodiscard]] std::int64_t lines() const { return images * sizes[0] * sizes[1]; }
  [[nodiscard]] int long_axes() const {
    return (sizes[0] > 1 ? 1 : 0) + (sizes[1] > 1 ? 1 : 0) + (sizes[2] > 1 ? 1 : 0);
  }
};

/// All arrays are in the device's memory.
template <typename Real>
class Shrinkage {
 public:
  virtual ~Shrinkage() = default;

  /// Forgets what earlier calls found.
  virtual void restart() {}
  /// Writes the x that minimises norm(x - input)^2 / 2 + step R(x), with a step for each image, or
  /// the same for all that R couples. `costs` has a number for each pixel; they sum to step R(x).
  virtual void shrink(const std::complex<Real>* input, const Real* steps,
                      std::complex<Real>* output, Real* costs) = 0;
};

// `options.frames` divides the number of images.

template <typename Real>
std::unique_ptr<Shrinkage<Real>> make_wavelet_shrinkage(Device& device, const ImageStack& stack,
                                                        const PenaltyOptions& options);
template <typename Real>
std::unique_ptr<Shrinkage<Real>> make_variation_shrinkage(Device& device, const ImageStack& stack,
                                                          const PenaltyOptions& options);

/// The most copies of the images that either of them holds.
inline constexpr int shrinkage_copies = 4;

}  // namespace nufft
