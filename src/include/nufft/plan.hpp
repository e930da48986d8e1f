#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nufft/errors.hpp"
#include "nufft/macros.hpp"
#include "nufft/options.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// What a plan chose for its current points.
struct PlanInfo {
  Backend backend = Backend::cpu;  ///< Never `automatic`.
  bool gridding = true;            ///< False where summing every term is cheaper.
  int width = 0;
  std::vector<std::int64_t> fine_grid{};  ///< Cells per axis; 1 for an axis of one mode.
  std::vector<double> beta{};             ///< Per axis; 0 for an axis of one mode.
  double predicted_error = 0;             ///< With its safety margin; at most the tolerance.
  std::int64_t workspace_bytes = 0;
  std::int64_t memory_bytes = 0;  ///< All that the plan holds on its device, workspace included.
};

/// Non-uniform FFTs of types 1 and 2 over one set of points.
///
/// Values are [sets, batch, points] and coefficients [sets, batch, modes...]; the batch size
/// follows from the lengths. A GPU plan takes device memory, and then only queues work on its
/// stream, or host memory, and then returns when the result is there. A CPU plan takes host
/// memory. One plan serves one thread at a time.
template <Precision Real>
class NUFFT_EXPORT Plan {
 public:
  using Complex = std::complex<Real>;

  explicit Plan(const Options& options);
  Plan(Plan&&) noexcept;
  Plan& operator=(Plan&&) noexcept;
  ~Plan();

  /// Tunes the plan for calls of type 1 or 2 alone, or with 0 for both, from the next `set_points`
  /// on. On a GPU that saves memory and time. The other type still works, but is slower and may
  /// allocate the first time; `spread` and `interpolate` are refused.
  void expect_type(int type);
  /// Locates and sorts the points, and drops any weights. The arrays are not needed afterwards.
  void set_points(const Points& points);
  /// One weight per point, for type 1 and `spread`; empty for none. They are copied.
  void set_weights(std::span<const Real> weights);
  /// With `Options::external_workspace`: memory of the plan's device, aligned to 256 bytes, of at
  /// least `info().workspace_bytes`. It holds nothing between calls.
  void set_workspace(std::span<std::byte> workspace);
  /// Later work goes on this cudaStream_t, after what is queued on the one before, which must still
  /// exist. If either is being captured, that order is yours to keep. A CPU plan has no stream.
  void set_stream(void* stream);

  /// coefficients[k] = scale sum_j weights[j] values[j] exp(sign i k.x_j)
  void type1(std::span<const Complex> values, std::span<Complex> coefficients);
  /// values[j] = scale sum_k coefficients[k] exp(-sign i k.x_j)
  void type2(std::span<const Complex> coefficients, std::span<Complex> values);

  /// Spreading alone, onto grids [sets, batch, info().fine_grid...] whose cell 0 is the origin.
  void spread(std::span<const Complex> values, std::span<Complex> grids);
  /// Interpolation alone: the adjoint of `spread` without weights.
  void interpolate(std::span<const Complex> grids, std::span<Complex> values);

  [[nodiscard]] PlanInfo info() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nufft
