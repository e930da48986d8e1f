#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "nufft/macros.hpp"

namespace nufft {

/// Oversampling beyond this is planned as this: the polynomial fit would be the limit there.
inline constexpr double max_useful_oversampling = 4;

/// The shape parameter with about the least rms aliasing, or with `strict` the least at the worst
/// mode (Beatty, Nishimura and Pauly, 2005).
double choose_beta(int width, double oversampling, bool strict);

/// The transform of the window of peak I0(beta), over its width.
NUFFT_HOST_DEVICE double unscaled_transform(double frequency, int width, double beta) {
  const double angle = std::numbers::pi * width * frequency;
  const double square = (beta - angle) * (beta + angle);
  if (square == 0) return 1;
  const double root = std::sqrt(std::fabs(square));
  return (square > 0 ? std::sinh(root) : std::sin(root)) / root;
}

/// The Fourier transform of the window of peak 1, at a frequency in cycles per cell.
double window_transform(double frequency, int width, double beta);

/// 1 over `window_transform` for the modes 0 to `count` - 1 of a grid of `cells` cells.
std::vector<double> inverse_window_transform(std::int64_t count, std::int64_t cells, int width,
                                             double beta);

/// The relative aliasing error of the one mode at `frequency`, in cycles per cell.
double mode_aliasing(double frequency, int width, double beta);

/// The largest relative error that the window, as its polynomials give it, leaves in any term of
/// the sum: over all modes, and all positions of a point. `mode_aliasing` is an rms over positions.
double largest_aliasing(std::int64_t modes, std::int64_t cells, int width, double beta);

/// A closed form for `AxisError::mean_aliasing`, seldom more than 20% above it.
double aliasing_estimate(int width, double oversampling);

/// What one axis adds to a transform's error.
struct AxisError {
  double mean_aliasing;   ///< Rms over the modes.
  double worst_aliasing;  ///< Of the worst mode.
  double mean_rounding;   ///< By how much deconvolution magnifies rounding, rms over the modes.
  double worst_rounding;
};

AxisError axis_error(std::int64_t modes, std::int64_t cells, int width, double beta);

/// `AxisError::mean_rounding` alone, to a few percent and far quicker.
double rounding_gain(std::int64_t modes, std::int64_t cells, int width, double beta);

}  // namespace nufft
