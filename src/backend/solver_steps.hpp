// The vector work of conjugate gradients. Each row is one system with scalars of its own, which
// never leave the device.

#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "backend/number.hpp"
#include "backend/reductions.hpp"

namespace nufft {

struct SolverScalars {
  double size;           ///< A power of two, by which the right side was divided.
  double first_square;   ///< Of the norm of the right side, so divided.
  double square;         ///< Of the norm of the residual.
  double step;           ///< Along the direction.
  double turn;           ///< The share of the last direction in the next.
  double kept_residual;  ///< Relative, of the solution that is handed back.
  int iterations;
  bool running;
  bool keep;  ///< Whether the current iterate is to be that solution.
};

/// (N + regularization) x = b. The vectors are [systems, length].
template <typename Real>
struct SolverState {
  std::int64_t length;
  Real regularization;
  double target;  ///< The relative residual at which to stop.
  /// Below this relative residual the error of N itself counts, and further steps may do harm.
  double noise;
  SolverScalars* scalars;
  double* residuals;  ///< [systems], for this iteration.
  std::complex<Real>* iterate;
  std::complex<Real>* residual;  ///< b, at the start.
  std::complex<Real>* direction;
  const std::complex<Real>* product;  ///< N direction.
  std::complex<Real>* solution;

  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> regularized_product(std::int64_t place) const {
    return load(product[place]) + load(direction[place]) * regularization;
  }
};

/// Finds the size of b, so that data of any magnitude neither overflows nor underflows.
template <typename Real>
struct MeasureRightSide : Largest {
  SolverState<Real> state;

  NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t index) const {
    const Number<Real> value = load(state.residual[row * state.length + index]);
    return finite_or_infinity(std::fabs(static_cast<double>(value.real)) +
                              std::fabs(static_cast<double>(value.imaginary)));
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double largest) const {
    const bool ordinary = largest >= std::numeric_limits<double>::min() && largest < -identity;
    state.scalars[row].size = ordinary ? std::ldexp(1.0, std::ilogb(largest)) : 1;
  }
};

template <typename Real>
struct StartSolver : Sum {
  SolverState<Real> state;

  NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t index) const {
    const std::int64_t place = row * state.length + index;
    const double inverse_size = 1 / state.scalars[row].size;
    const Number<Real> given = load(state.residual[place]);
    const Number<Real> value{static_cast<Real>(given.real * inverse_size),
                             static_cast<Real>(given.imaginary * inverse_size)};
    store(state.residual[place], value);
    store(state.direction[place], value);
    store(state.iterate[place], {0, 0});
    store(state.solution[place], {0, 0});
    return inner(value, value);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double square) const {
    SolverScalars& scalars = state.scalars[row];
    scalars.iterations = 0;
    scalars.first_square = scalars.square = square;
    // Not a number, where b holds one or an infinity.
    scalars.kept_residual = square == 0 ? 0 : square / scalars.first_square;
    scalars.running = scalars.kept_residual > state.target;
    state.residuals[row] = scalars.kept_residual;
  }
};

template <typename Real>
struct ChooseStep : Sum {
  SolverState<Real> state;

  NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t index) const {
    const std::int64_t place = row * state.length + index;
    return inner(load(state.direction[place]), state.regularized_product(place));
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double curvature) const {
    SolverScalars& scalars = state.scalars[row];
    if (!scalars.running) return;
    // No curvature: the direction lies where N is zero, to within its error.
    scalars.running = curvature > 0 && curvature <= std::numeric_limits<double>::max();
    scalars.step = scalars.running ? scalars.square / curvature : 0;
    if (!(std::fabs(curvature) <= std::numeric_limits<double>::max())) {
      scalars.kept_residual = std::numeric_limits<double>::quiet_NaN();
    }
  }
};

template <typename Real>
struct TakeStep : Sum {
  /// A residual that has climbed this far out of the noise does not come back.
  static constexpr double divergence = 1e3;
  SolverState<Real> state;

  NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t index) const {
    if (!state.scalars[row].running) return 0;
    const std::int64_t place = row * state.length + index;
    const auto step = static_cast<Real>(state.scalars[row].step);
    store(state.iterate[place], load(state.iterate[place]) + load(state.direction[place]) * step);
    const Number<Real> residual =
        load(state.residual[place]) + state.regularized_product(place) * -step;
    store(state.residual[place], residual);
    return inner(residual, residual);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double square) const {
    SolverScalars& scalars = state.scalars[row];
    scalars.keep = false;
    if (scalars.running) {
      // The recurrence would go on falling below the rounding unit; the true residual does not.
      constexpr double unit = std::numeric_limits<Real>::epsilon() / 2;
      const double recurred = std::sqrt(square / scalars.first_square);
      const double relative = recurred < unit ? unit : recurred;
      const bool in_noise = scalars.kept_residual <= state.noise;
      scalars.keep = !in_noise || relative < scalars.kept_residual;
      if (scalars.keep) scalars.kept_residual = relative;
      scalars.running = relative > state.target && relative > unit &&
                        relative < divergence * scalars.kept_residual;
      scalars.turn = square / scalars.square;
      scalars.square = square;
      ++scalars.iterations;
    }
    state.residuals[row] = scalars.kept_residual;
  }
};

template <typename Real>
struct TurnDirection {
  SolverState<Real> state;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    const SolverScalars& scalars = state.scalars[row];
    const std::int64_t place = row * state.length + index;
    if (scalars.keep) {
      const Number<Real> value = load(state.iterate[place]);
      store(state.solution[place], {static_cast<Real>(value.real * scalars.size),
                                    static_cast<Real>(value.imaginary * scalars.size)});
    }
    if (scalars.running) {
      store(state.direction[place],
            load(state.residual[place]) +
                load(state.direction[place]) * static_cast<Real>(scalars.turn));
    }
  }
};

/// The largest -w: positive where a weight is negative, and infinite where one is not finite.
template <typename Real>
struct FindLeastWeight : Largest {
  const Real* weights;
  double* negated;

  NUFFT_HOST_DEVICE double term(std::int64_t, std::int64_t index) const {
    return finite_or_infinity(-static_cast<double>(weights[index]));
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t, double total) const { *negated = total; }
};

}  // namespace nufft
