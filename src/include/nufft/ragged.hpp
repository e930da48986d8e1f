#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>

#include "nufft/plan.hpp"

namespace nufft {

/// Types 1 and 2 over point sets of unequal length, which lie one after another in one array.
///
/// Values are [batch, points of all sets] and coefficients [sets, batch, modes...]. Memory and
/// streams are as for `Plan`.
template <Precision Real>
class NUFFT_EXPORT RaggedPlan {
 public:
  using Complex = std::complex<Real>;

  explicit RaggedPlan(const Options& options);
  RaggedPlan(RaggedPlan&&) noexcept;
  RaggedPlan& operator=(RaggedPlan&&) noexcept;
  ~RaggedPlan();

  /// Set s has the points from `offsets[s]` to before `offsets[s + 1]`, which may be none. The
  /// offsets are in host memory, and run from 0 to the number of points.
  void set_points(const Points& points, std::span<const std::int64_t> offsets);
  void set_weights(std::span<const Real> weights);
  void set_stream(void* stream);

  void type1(std::span<const Complex> values, std::span<Complex> coefficients);
  void type2(std::span<const Complex> coefficients, std::span<Complex> values);

  /// Of the longest sets, but for the memory, which is that of all.
  [[nodiscard]] PlanInfo info() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nufft
