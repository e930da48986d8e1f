// The steps and reductions of the proximal solver. A row is one image.

#pragma once

#include <complex>
#include <cstdint>

#include "backend/number.hpp"
#include "backend/reductions.hpp"

namespace nufft {

/// The largest magnitude in each row; infinite where one is not finite.
template <typename Real>
struct MeasurePeak : Largest {
  std::int64_t length;
  const std::complex<Real>* images;
  double* peaks;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t column) const {
    const Number<Real> value = load(images[row * length + column]);
    if constexpr (sizeof(Real) == 4) return finite_or_infinity(std::sqrt(inner(value, value)));
    return finite_or_infinity(std::hypot(value.real, value.imaginary));
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double total) const { peaks[row] = total; }
};

/// Re(left^H right) of each row.
template <typename Real>
struct MeasureInner : Sum {
  std::int64_t length;
  const std::complex<Real>* left;
  const std::complex<Real>* right;
  double* totals;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t column) const {
    return inner(load(left[row * length + column]), load(right[row * length + column]));
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double total) const { totals[row] = total; }
};

/// The output may be the input.
template <typename Real>
struct ScaleRows {
  std::int64_t length;
  const double* factors;
  const std::complex<Real>* input;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const Number<Real> value = load(input[row * length + column]);
    store(output[row * length + column], {static_cast<Real>(value.real * factors[row]),
                                          static_cast<Real>(value.imaginary * factors[row])});
  }
};

/// The same seeded noise in every row, so that an image's result does not depend on its batch.
template <typename Real>
struct FillWithNoise {
  std::int64_t length;
  std::complex<Real>* images;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    std::uint64_t bits = (static_cast<std::uint64_t>(column) + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    store(images[row * length + column], {static_cast<Real>((bits >> 62 & 1) != 0 ? 1 : -1),
                                          static_cast<Real>((bits >> 61 & 1) != 0 ? 1 : -1)});
  }
};

/// What the host decides for an image in each iteration.
template <typename Real>
struct ProximalControls {
  Real inverse_norm;  ///< Brings the normal operator N to a norm of about 1.
  Real step;
  Real momentum;
};

/// The arrays of one iteration, with b = A^H W values. Both N and b are normalised.
template <typename Real>
struct ProximalState {
  std::int64_t length;
  const ProximalControls<Real>* controls;
  const std::complex<Real>* right_hand_side;
  const std::complex<Real>* iterate;
  std::complex<Real>* product;    ///< N iterate, before it is normalised.
  std::complex<Real>* descended;  ///< The last iterate after its gradient step.
  const Real* costs;
  double* totals;
};

/// x^H N x - 2 Re(x^H b) + 2 R(x)
template <typename Real>
struct MeasureObjective : Sum {
  ProximalState<Real> state;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t column) const {
    const std::int64_t index = row * state.length + column;
    const Number<Real> value = load(state.iterate[index]);
    return inner(value, load(state.product[index])) * state.controls[row].inverse_norm -
           2 * inner(value, load(state.right_hand_side[index])) +
           2 * state.costs[index] / state.controls[row].step;
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double total) const { state.totals[row] = total; }
};

/// Takes the gradient step from the iterate, and leaves that point, carried on by the momentum, in
/// `product`. As the gradient is linear, this equals a step from the iterate that is carried on.
/// The total is the squared distance from the last such point.
template <typename Real>
struct Descend : Sum {
  ProximalState<Real> state;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t column) const {
    const std::int64_t index = row * state.length + column;
    const ProximalControls<Real> controls = state.controls[row];
    const Number<Real> downhill =
        load(state.right_hand_side[index]) + load(state.product[index]) * -controls.inverse_norm;
    const Number<Real> point = load(state.iterate[index]) + downhill * controls.step;
    const Number<Real> change = point + load(state.descended[index]) * Real{-1};
    store(state.descended[index], point);
    store(state.product[index], point + change * controls.momentum);
    return inner(change, change);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double total) const { state.totals[row] = total; }
};

}  // namespace nufft
