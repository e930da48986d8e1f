#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nufft/macros.hpp"
#include "nufft/options.hpp"
#include "nufft/penalty.hpp"
#include "nufft/plan.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// Whether the normal operator is applied as a convolution, by two FFTs and no gridding.
enum class Toeplitz { automatic, always, never };

struct SolverOptions {
  int iterations = 30;        ///< The most to run.
  double residual = 1e-4;     ///< Stop at this relative residual of the normal equations.
  double regularization = 0;  ///< Tikhonov's: the factor of norm(f)^2 in the objective.
  Toeplitz toeplitz = Toeplitz::automatic;
};

/// How a solve went. Each image has its own steps, and stops by itself.
struct SolverReport {
  int iterations = 0;     ///< Of the image that took the most.
  bool converged = true;  ///< Whether every image reached `SolverOptions::residual`.
  double residual = 0;    ///< The largest at the end.
  bool toeplitz = false;
  /// [images, iterations + 1]: at the start (1, or 0 for no data) and after each iteration. An
  /// image that has stopped repeats its last. With `set_penalty`, these are values of the
  /// objective.
  std::vector<double> residuals{};
};

/// Finds, by conjugate gradients on the normal equations, the f that minimises
///
///     sum_c sum_j weights[j] |type2(maps[c] f)[j] - values[c, j]|^2 + regularization norm(f)^2,
///
/// where type2 is that of a `Plan` with the same options, whose exponent has the sign -`sign`.
/// Memory and threads are as for `Plan`.
template <Precision Real>
class NUFFT_EXPORT InversePlan {
 public:
  using Complex = std::complex<Real>;

  /// `options.batch` counts images, not coils.
  explicit InversePlan(const Options& options, const SolverOptions& solver = {});
  InversePlan(InversePlan&&) noexcept;
  InversePlan& operator=(InversePlan&&) noexcept;
  ~InversePlan();

  /// Drops any weights, and keeps the coil maps.
  void set_points(const Points& points);
  /// [sets, points], none negative; empty for none. They are copied.
  void set_weights(std::span<const Real> weights);
  /// [coils, modes...]; empty for one coil that sees everything alike. They are copied.
  void set_coil_maps(std::span<const Complex> maps);
  /// Several sets of maps, [map sets, coils, modes...] in host memory, and for each image the
  /// number of its set.
  void set_coil_map_sets(std::span<const Complex> maps, std::int64_t coils,
                         std::span<const std::int64_t> set_of_image);
  /// Multiplies each term of type 2 by exp(-2 pi i hertz[k] seconds[j]), to the tolerance. `hertz`
  /// is [modes...], or [images, modes...]; empty for none. `seconds` is [sets, points], or those of
  /// one set or one readout. Both are in host memory, and are copied.
  void set_field_map(std::span<const double> hertz, std::span<const double> seconds);
  /// With a wavelet or total-variation penalty R, `solve` adds 2 max|A^H W values| R(f) to the sum
  /// in place of the regularization, and uses a proximal solver. Give it density weights, and about
  /// `usual_proximal_iterations`.
  void set_penalty(const PenaltyOptions& penalty);
  /// In place of `SolverOptions::regularization`. Nothing has to be planned again.
  void set_regularization(double regularization);
  /// As `Plan::set_stream`.
  void set_stream(void* stream);

  /// From values [sets, batch, coils, points] to images [sets, batch, modes...], starting at zero.
  /// It returns when the images are there. The first call after a change of points or weights also
  /// builds the Toeplitz kernel.
  SolverReport solve(std::span<const Complex> values, std::span<Complex> images);
  /// The same, starting at what `images` holds.
  SolverReport refine(std::span<const Complex> values, std::span<Complex> images);

  // The parts of that problem, for solvers of your own. A is the coil maps and then type 2, and W
  // the weights.

  /// A
  void forward(std::span<const Complex> images, std::span<Complex> values);
  /// A^H W
  void adjoint(std::span<const Complex> values, std::span<Complex> images);
  /// A^H W A
  void normal(std::span<const Complex> images, std::span<Complex> products);
  /// Solves (A^H W A + regularization) images = right_hand_sides, starting at zero.
  SolverReport solve_normal(std::span<const Complex> right_hand_sides, std::span<Complex> images);

  [[nodiscard]] PlanInfo info() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace nufft
