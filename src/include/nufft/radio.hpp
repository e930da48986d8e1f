// Wide-field imaging for radio interferometers.
//
// (u, v, w) is in wavelengths: metres times frequency over c. Pixel [iy, ix] of an [ny, nx] image
// lies at l = -(ix - nx/2) pixel and m = (iy - ny/2) pixel, and n = sqrt(1 - l^2 - m^2). Pixels
// beyond the horizon are 0.

#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nufft/options.hpp"
#include "nufft/points.hpp"

namespace nufft::radio {

enum class Weighting { natural, uniform, briggs };
inline constexpr double max_robust = 5;

struct ImagingOptions {
  std::array<std::int64_t, 2> size{};  ///< [ny, nx]
  double pixel = 0;                    ///< In radians.
  double tolerance = 1e-5;             ///< The most relative l2 error against the exact sum.
  Weighting weighting = Weighting::natural;
  double robust = 0;  ///< For Briggs weights: -2 is nearly uniform, and 2 nearly natural.
  Compute compute{};
  /// Saves the copy of `uvw`, which must then stay as it is for as long as the Interferometer
  /// lives.
  bool borrows_uvw = false;
};

struct ImagingInfo {
  int width = 0;  ///< Of the window along u and v.
  std::array<std::int64_t, 2> fine_grid{};
  std::int64_t planes = 0;  ///< Of constant w.
  int plane_width = 0;      ///< Of the window along w; 1 where the field is narrow enough for 2D.
  double predicted_error = 0;
  std::int64_t memory_bytes = 0;  ///< The most that it has held on its device.
};

/// Full widths at half maximum, and the major axis's angle from north through east, in radians.
/// All are 0 for an image without samples.
struct Beam {
  double major = 0;
  double minor = 0;
  double angle = 0;
};

struct CleanOptions {
  std::int64_t iterations = 20000;  ///< The most components, over all cycles.
  double gain = 0.1;
  std::optional<double> threshold{};  ///< In Jy; without it, 4 times the residual's noise.
  std::vector<bool> mask{};           ///< [ny, nx]: where components may lie; empty for anywhere.
};

/// The images are [ny, nx]. The model is in Jy per pixel, and the others in Jy per beam.
template <typename Real>
struct Cleaned {
  enum class Stop { threshold, iterations, divergence };

  std::vector<Real> restored, residual, model, point_spread;
  Beam beam;
  std::int64_t iterations = 0;
  Stop stop = Stop::threshold;
};

/// Images and predicts the samples of one observation. Values [rows, channels] and images may be in
/// host or device memory; the other arrays are in host memory, and are copied. It serves one thread
/// at a time.
template <Precision Real>
class NUFFT_EXPORT Interferometer {
 public:
  using Complex = std::complex<Real>;

  /// `uvw` is [rows, 3] in metres, and `frequencies` [channels] in hertz.
  Interferometer(std::span<const double> uvw, std::span<const double> frequencies,
                 const ImagingOptions& options);
  Interferometer(Interferometer&&) noexcept;
  Interferometer& operator=(Interferometer&&) noexcept;
  ~Interferometer();

  /// [rows, channels], or empty for ones. A sample whose weight is not above 0 is left out of
  /// images, whatever its value.
  void set_weights(std::span<const Real> weights);

  /// D = sum of W Re[V exp(-2 pi i (u l + v m + w (n - 1)))] / sum of W.
  void dirty_image(std::span<const Complex> values, std::span<Real> image);
  /// The dirty image of V = 1.
  void point_spread_function(std::span<Real> image);
  /// V = sum over pixels of I exp(+2 pi i (u l + v m + w (n - 1))).
  void predict(std::span<const Real> image, std::span<Complex> values);

  /// Single-scale CLEAN, with major cycles over `predict`.
  [[nodiscard]] Cleaned<Real> clean(std::span<const Complex> values,
                                    const CleanOptions& options = {});

  [[nodiscard]] ImagingInfo info() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

extern template class Interferometer<float>;
extern template class Interferometer<double>;

}  // namespace nufft::radio
