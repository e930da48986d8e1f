#pragma once

#include <complex>
#include <memory>
#include <span>

#include "nufft/macros.hpp"
#include "nufft/options.hpp"
#include "nufft/plan.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// The non-uniform FFT of type 3, from any sources x_j to any targets t_l. Memory and threads are
/// as for `Plan`.
template <Precision Real>
class NUFFT_EXPORT Type3Plan {
 public:
  using Complex = std::complex<Real>;

  /// `modes` and `spacing` stay empty. `units`, radians or cycles, applies to the product t.x, and
  /// `origin` is subtracted from the sources.
  explicit Type3Plan(const Options& options);
  Type3Plan(Type3Plan&&) noexcept;
  Type3Plan& operator=(Type3Plan&&) noexcept;
  ~Type3Plan();

  /// One set of each, of equal dimensions. Their extents decide the grid; where it cannot fit and
  /// the direct sum is not cheap either, a ResourceError gives its size. Drops any weights.
  void set_points(const Points& sources, const Points& targets);
  /// One weight per source; empty for none. They are copied.
  void set_weights(std::span<const Real> weights);
  /// As `Plan::set_stream`.
  void set_stream(void* stream);

  /// results[l] = scale sum_j weights[j] values[j] exp(sign i t_l.x_j), with values [batch,
  /// sources] and results [batch, targets].
  void execute(std::span<const Complex> values, std::span<Complex> results);
  /// values[j] = scale sum_l results[l] exp(-sign i t_l.x_j): the adjoint of `execute` without
  /// weights.
  void execute_adjoint(std::span<const Complex> results, std::span<Complex> values);

  /// The window is the one that spreads the sources, and the fine grid that of the FFT.
  [[nodiscard]] PlanInfo info() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nufft
