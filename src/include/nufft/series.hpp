// The floating-mean Lomb-Scargle periodogram of many light curves.
//
// P(f) = 1 - chi2(f) / chi2_0, where chi2(f) is that of the best fit of
// a + b cos(2 pi f t) + d sin(2 pi f t) with weights 1 / error^2, and chi2_0 that of the best
// constant. A sinusoid that is constant over the curve's times, to 1e-8 of its amplitude, is left
// out of the fit. So P is 0 at f = 0, and for a curve whose values are all equal.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nufft/options.hpp"
#include "nufft/points.hpp"

namespace nufft::series {

/// Frequency k is `start` + k `step`, in cycles per unit of time.
struct FrequencyGrid {
  double start = 0;
  double step = 0;
  std::int64_t count = 0;
};

/// Views of host memory. Every number must be finite, and every error above 0.
struct LightCurves {
  std::span<const double> times{};
  std::span<const double> values{};
  std::span<const double> errors{};  ///< Empty for equal ones.
  /// Curve b is the points from `offsets[b]` to before `offsets[b + 1]`; empty for one curve.
  std::span<const std::int64_t> offsets{};
};

struct PeriodogramOptions {
  FrequencyGrid frequency{};
  double tolerance = 1e-5;  ///< The most absolute error of any power.
  Compute compute{};
};

/// A local maximum of the power. Where a curve has too few, the rest have the frequency NaN.
struct Peak {
  double frequency = 0;
  double power = 0;
  /// The chance that noise alone gives such a power anywhere up to the highest frequency searched,
  /// by Baluev's (2008) upper bound.
  double false_alarm = 1;
};

/// It serves one thread at a time.
template <Precision Real>
class NUFFT_EXPORT Periodogram {
 public:
  explicit Periodogram(const PeriodogramOptions& options);
  Periodogram(Periodogram&&) noexcept;
  Periodogram& operator=(Periodogram&&) noexcept;
  ~Periodogram();

  /// Writes [curves, frequencies], in host or device memory.
  void power(const LightCurves& curves, std::span<Real> result);
  /// The highest peaks, [curves, count], without ever holding the power of all curves.
  [[nodiscard]] std::vector<Peak> peaks(const LightCurves& curves, std::int64_t count);

 private:
  class State;
  std::unique_ptr<State> state_;
};

extern template class Periodogram<float>;
extern template class Periodogram<double>;

}  // namespace nufft::series
