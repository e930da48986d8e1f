// Plans wide-field imaging by w-gridding (Arras et al. 2021, A&A 646, A58).
//
// The w term exp(-2 pi i w z), with z = n - 1, is a third Fourier factor, so it is gridded with the
// same window as u and v: each sample is spread over a few planes of constant w, each plane is
// transformed and multiplied by its own phase screen, and the sum is divided by the window's
// transform at z. Two things make the planes few:
//
// - z is measured from the middle of its range, which halves the largest |z|.
// - The image is real, so a sample at (u, v, w) equals its conjugate at (-u, -v, -w). Samples are
//   turned to w >= 0. The planes lie at (1/2, 3/2, ...) times their spacing, so the part of a
//   window that reaches below 0 falls on mirror images of them, and needs no planes of its own.

#pragma once

#include <vector>

#include "fields/radio/library/geometry.hpp"
#include "plan/grid_plan.hpp"
#include "plan/hardware.hpp"

namespace nufft::radio {

/// More than any telescope needs, and few enough for 16 bits.
inline constexpr std::int64_t max_planes = 60000;

/// The planes of constant w. A field that is narrow enough has one, at w = 0.
struct Planes {
  int width = 1;  ///< Of the window along w, in planes.
  double beta = 0;
  double oversampling = 0;
  double spacing = 0;       ///< In wavelengths; 0 for the single plane.
  double middle_depth = 0;  ///< From which z is measured.
  std::int64_t count = 1;
};

struct Design {
  SkyGrid sky{};
  bool gridding = true;  ///< False where every term is to be summed.
  GridPlan grid{};       ///< Of one plane. Its modes are in FFT order.
  Planes planes{};
  bool uses_spreader = true;  ///< Else the CPU's kernel for runs of channels.
  std::int64_t batch = 1;     ///< The most samples whose coordinates the spreader holds at a time.
};

/// How many samples a design is for.
struct Load {
  std::int64_t rows = 0;
  std::int64_t channels = 1;
  [[nodiscard]] std::int64_t samples() const { return rows * channels; }
};

/// The windows and grids that may keep a tolerance. The error is planned for the worst pixel, since
/// a sky is a few bright sources that may lie anywhere.
class Planner {
 public:
  /// Throws an InputError for a sky, a tolerance or coordinates beyond the limits.
  Planner(const SkyGrid& sky, const Reach& reach, double tolerance);

  [[nodiscard]] bool keeps_tolerance(bool is_double) const;
  /// The quickest design that fits, or else the smallest. Throws an InputError with the best
  /// tolerance that can be met.
  [[nodiscard]] Design choose(bool is_double, const Load& load, const Hardware& hardware,
                              double available_bytes) const;

 private:
  /// A choice for some axes, with its share of the error.
  template <typename Choice>
  struct Option {
    Choice choice;
    double aliasing;
    double magnification;  ///< Of rounding errors.
  };

  [[nodiscard]] std::vector<Option<GridPlan>> list_grids() const;
  void list_planes(const Reach& reach);
  [[nodiscard]] double error_of(const Option<GridPlan>& grid, const Option<Planes>& planes,
                                bool is_double) const;
  [[nodiscard]] double least_error(bool is_double) const;

  SkyGrid sky_;
  double tolerance_;
  double phase_error_ = 0;  ///< From holding coordinates in double precision.
  std::vector<Option<GridPlan>> grids_;
  std::vector<Option<Planes>> planes_;
};

/// An upper estimate of what an `Imager` holds on its device.
double bytes_needed(const Design& design, bool is_double, const Load& load,
                    const Hardware& hardware);

}  // namespace nufft::radio
