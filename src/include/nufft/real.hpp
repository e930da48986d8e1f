#pragma once

#include <complex>
#include <memory>
#include <span>

#include "nufft/plan.hpp"

namespace nufft {

/// Which end of a transform is real.
enum class RealEnd {
  /// The coefficients are half a spectrum: their last axis holds modes 0 to N/2, rounded down, and
  /// the other axes follow `mode_order`. A mode that is not stored is the conjugate of its mirror.
  values,
  /// Type 1 gives the real part of its sum, and type 2 takes real coefficients.
  modes,
};

/// Types 1 and 2 with one real end, on a fine grid of about half the size. Arrays, memory and
/// streams are as for `Plan`.
template <Precision Real>
class NUFFT_EXPORT RealPlan {
 public:
  using Complex = std::complex<Real>;

  RealPlan(const Options& options, RealEnd end);
  RealPlan(RealPlan&&) noexcept;
  RealPlan& operator=(RealPlan&&) noexcept;
  ~RealPlan();

  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);
  void set_stream(void* stream);

  /// With `RealEnd::values`.
  void type1(std::span<const Real> values, std::span<Complex> half_spectrum);
  void type2(std::span<const Complex> half_spectrum, std::span<Real> values);
  /// With `RealEnd::modes`.
  void type1(std::span<const Complex> values, std::span<Real> coefficients);
  void type2(std::span<const Real> coefficients, std::span<Complex> values);

  [[nodiscard]] PlanInfo info() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nufft
