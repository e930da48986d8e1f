// The element-wise work of conjugate gradients on (N + regularization) x = b. Each row is one
// system with scalars of its own, which never leave the device.
//
// Where N is singular, as it is with fewer samples than pixels, the errors of N and of b leave a
// part of the residual that no x can remove. Once the residual is down to that part, further steps
// go along directions on which N is nearly zero, and are huge. So the solver keeps two candidates:
// the last iterate, and the one with the least residual. When that least residual is within what
// the operator's error explains, it is "in the noise". From then on the best iterate is the answer,
// and the solver stops at the first direction whose curvature is itself within that error.

#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>

#include "backend/number.hpp"
#include "backend/reductions.hpp"

namespace nufft {

struct SolverScalars {
  double size;          ///< A power of two, by which b was divided.
  double first_square;  ///< Of the norm of b, so divided.
  double square;        ///< Of the norm of the residual.
  double step;          ///< Along the direction.
  double turn;          ///< The share of the last direction in the next.

  // These follow from recurrences, and cost no pass over the vectors.
  double direction_square;    ///< Of its norm.
  double progress_square;     ///< Of the distance from the start to the iterate.
  double overlap;             ///< Of that progress with the direction.
  double largest_eigenvalue;  ///< A lower bound on it.

  double last_residual;  ///< Relative to b, like the next.
  double best_residual;
  int iterations;
  bool running;
  bool is_best;  ///< The last iterate has the least residual so far.
  bool in_noise;

  /// Of the solution that is handed back.
  [[nodiscard]] NUFFT_HOST_DEVICE double residual() const {
    return in_noise ? best_residual : last_residual;
  }
};

/// The vectors are [systems, length].
template <typename Real>
struct SolverState {
  std::int64_t length;
  Real regularization;
  double target;          ///< The relative residual at which to stop.
  double operator_error;  ///< `Operator::normal_error`.
  SolverScalars* scalars;
  double* residuals;  ///< [systems], for this iteration.
  std::complex<Real>* iterate;
  std::complex<Real>* residual;  ///< b, at the start.
  std::complex<Real>* direction;
  const std::complex<Real>* product;  ///< N direction.
  std::complex<Real>* solution;       ///< The best iterate, until the end.

  [[nodiscard]] NUFFT_HOST_DEVICE Number<Real> regularized_product(std::int64_t place) const {
    return load(product[place]) + load(direction[place]) * regularization;
  }

  /// With the first residual, which is also the first direction.
  NUFFT_HOST_DEVICE void begin(std::int64_t row, double first_square, double square) const {
    // Not a number, where b holds one or an infinity.
    const double relative = square == 0 ? 0 : std::sqrt(square / first_square);
    scalars[row] = {.size = scalars[row].size,
                    .first_square = first_square,
                    .square = square,
                    .step = 1,
                    .turn = 0,
                    .direction_square = square,
                    .progress_square = 0,
                    .overlap = 0,
                    .largest_eigenvalue = 0,
                    .last_residual = relative,
                    .best_residual = relative,
                    .iterations = 0,
                    .running = relative > target,
                    .is_best = false,
                    .in_noise = false};
    residuals[row] = relative;
  }
};

template <typename Real>
NUFFT_HOST_DEVICE Number<Real> rescaled(Number<Real> value, double factor) {
  return {static_cast<Real>(value.real * factor), static_cast<Real>(value.imaginary * factor)};
}

/// Finds the size of b, so that data of any magnitude neither overflows nor underflows.
template <typename Real>
struct MeasureRightHandSide : Largest {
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
  bool has_guess;  ///< In `solution`.

  NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t index) const {
    const std::int64_t place = row * state.length + index;
    const double inverse_size = 1 / state.scalars[row].size;
    const Number<Real> value = rescaled(load(state.residual[place]), inverse_size);
    store(state.residual[place], value);
    store(state.direction[place], value);
    if (!has_guess) store(state.solution[place], {0, 0});
    store(state.iterate[place], rescaled(load(state.solution[place]), inverse_size));
    return inner(value, value);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double square) const {
    state.begin(row, square, square);
  }
};

/// Follows `StartSolver`, once `product` is N times the guess.
template <typename Real>
struct StartFromGuess : Sum {
  SolverState<Real> state;

  NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t index) const {
    const std::int64_t place = row * state.length + index;
    const Number<Real> explained =
        load(state.product[place]) + load(state.iterate[place]) * state.regularization;
    const Number<Real> value = load(state.residual[place]) + explained * Real{-1};
    store(state.residual[place], value);
    store(state.direction[place], value);
    return inner(value, value);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double square) const {
    // Where b is zero, residuals are relative to the first.
    const double first_square = state.scalars[row].first_square;
    state.begin(row, first_square == 0 ? square : first_square, square);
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
    if (!(std::fabs(curvature) <= std::numeric_limits<double>::max())) {
      scalars.last_residual = scalars.best_residual = std::numeric_limits<double>::quiet_NaN();
    }
    const double flat = scalars.in_noise ? state.operator_error * scalars.largest_eigenvalue : 0;
    scalars.running = curvature > flat * scalars.direction_square &&
                      curvature <= std::numeric_limits<double>::max();
    if (!scalars.running) return;
    // This is the Rayleigh quotient of the residual.
    scalars.largest_eigenvalue = std::fmax(
        scalars.largest_eigenvalue, curvature / scalars.square + scalars.turn / scalars.step);
    scalars.step = scalars.square / curvature;
  }
};

template <typename Real>
struct TakeStep : Sum {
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
    scalars.is_best = false;
    if (scalars.running) {
      advance(scalars, square);
      judge(scalars);
    }
    state.residuals[row] = scalars.residual();
  }

  NUFFT_HOST_DEVICE static void advance(SolverScalars& scalars, double square) {
    const double along = scalars.step * scalars.direction_square;
    scalars.turn = square / scalars.square;
    scalars.square = square;
    scalars.progress_square += scalars.step * (2 * scalars.overlap + along);
    scalars.overlap = scalars.turn * (scalars.overlap + along);
    scalars.direction_square = square + scalars.turn * scalars.turn * scalars.direction_square;
    ++scalars.iterations;
  }

  NUFFT_HOST_DEVICE void judge(SolverScalars& scalars) const {
    // The recurrence would go on falling below the rounding unit; the true residual does not.
    constexpr double unit = std::numeric_limits<Real>::epsilon() / 2;
    const double recurred = std::sqrt(scalars.square / scalars.first_square);
    scalars.last_residual = recurred < unit ? unit : recurred;
    scalars.is_best = scalars.last_residual < scalars.best_residual;
    if (scalars.is_best) scalars.best_residual = scalars.last_residual;

    // The error of N x, relative to b, grows with x. That of b itself is given a wide margin, since
    // its terms may have cancelled.
    const double growth =
        scalars.largest_eigenvalue * std::sqrt(scalars.progress_square / scalars.first_square);
    const double noise = std::fmin(1e-2, 10 * state.operator_error) + state.operator_error * growth;
    scalars.in_noise = scalars.best_residual <= noise;
    scalars.running = scalars.last_residual > state.target && scalars.last_residual > unit;
  }
};

template <typename Real>
struct TurnDirection {
  SolverState<Real> state;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    const SolverScalars& scalars = state.scalars[row];
    const std::int64_t place = row * state.length + index;
    if (scalars.is_best)
      store(state.solution[place], rescaled(load(state.iterate[place]), scalars.size));
    if (scalars.running) {
      store(state.direction[place],
            load(state.residual[place]) +
                load(state.direction[place]) * static_cast<Real>(scalars.turn));
    }
  }
};

/// Above the noise, the last iterate is the nearest to the solution even where an earlier one had a
/// smaller residual.
template <typename Real>
struct DeliverSolution {
  SolverState<Real> state;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    const SolverScalars& scalars = state.scalars[row];
    const std::int64_t place = row * state.length + index;
    if (!scalars.in_noise && scalars.iterations > 0)
      store(state.solution[place], rescaled(load(state.iterate[place]), scalars.size));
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
