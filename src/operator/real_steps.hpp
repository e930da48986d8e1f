// The element-wise steps around the complex transform within a real one; real_transform.hpp has the
// mathematics. Steps over points have a row for each vector, and steps over modes a row for each
// line along the last axis.

#pragma once

#include "backend/direct_sum.hpp"
#include "backend/number.hpp"

namespace nufft {

/// Real numbers, which may be stored as complex ones whose imaginary parts are zero.
template <typename Real>
struct RealArray {
  Real* parts;
  bool is_stored_as_complex;

  NUFFT_HOST_DEVICE std::remove_const_t<Real> get(std::int64_t index) const {
    return parts[is_stored_as_complex ? 2 * index : index];
  }
  NUFFT_HOST_DEVICE void set(std::int64_t index, Real value) const {
    if (!is_stored_as_complex) {
      parts[index] = value;
    } else {
      store(reinterpret_cast<std::complex<Real>*>(parts)[index], {value, 0});
    }
  }
};

/// The last axis of the caller's modes, and that of the complex transform.
struct LastAxis {
  std::int64_t modes;
  std::int64_t inner_modes;
  ModeOrder order;

  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t half() const { return modes / 2 + 1; }
  /// Between an index of the complex transform and its place, counted from its lowest mode.
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t inner_index(std::int64_t place) const {
    return index_of_mode(place - inner_modes / 2, inner_modes, order);
  }
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t inner_place(std::int64_t index) const {
    return mode_at_index(index, inner_modes, order) + inner_modes / 2;
  }
};

/// The phase factors of the points, [sets, points].
template <typename Real>
struct PointShifts {
  const std::complex<Real>* factors;
  std::int64_t points;
  std::int64_t vectors_per_set;

  NUFFT_HOST_DEVICE Number<Real> at(std::int64_t vector, std::int64_t point) const {
    return load(factors[vector / vectors_per_set * points + point]);
  }
};

template <typename Real>
struct ShiftRealValues {
  PointShifts<Real> shifts;
  RealArray<const Real> values;
  std::complex<Real>* shifted;

  NUFFT_HOST_DEVICE void operator()(std::int64_t vector, std::int64_t point) const {
    const std::int64_t index = vector * shifts.points + point;
    store(shifted[index], shifts.at(vector, point) * values.get(index));
  }
};

template <typename Real>
struct UnshiftRealValues {
  PointShifts<Real> shifts;
  const std::complex<Real>* shifted;
  RealArray<Real> values;

  NUFFT_HOST_DEVICE void operator()(std::int64_t vector, std::int64_t point) const {
    const std::int64_t index = vector * shifts.points + point;
    values.set(index, (load(shifted[index]) * conjugate(shifts.at(vector, point))).real);
  }
};

template <typename Real>
struct TakeHalfSpectrum {
  LastAxis axis;
  const std::complex<Real>* inner;
  std::complex<Real>* half_spectrum;

  NUFFT_HOST_DEVICE void operator()(std::int64_t line, std::int64_t mode) const {
    store(half_spectrum[line * axis.half() + mode],
          load(inner[line * axis.inner_modes + axis.inner_index(mode)]));
  }
};

/// Each mode above 0 stands for its mirror too.
template <typename Real>
struct GiveHalfSpectrum {
  LastAxis axis;
  const std::complex<Real>* half_spectrum;
  std::complex<Real>* inner;

  NUFFT_HOST_DEVICE void operator()(std::int64_t line, std::int64_t index) const {
    const std::int64_t mode = axis.inner_place(index);
    store(inner[line * axis.inner_modes + index],
          mode < axis.half()
              ? load(half_spectrum[line * axis.half() + mode]) * static_cast<Real>(mode > 0 ? 2 : 1)
              : Number<Real>{0, 0});
  }
};

/// The lower modes of a line are the real parts of the complex transform's, and any others the
/// imaginary parts.
template <typename Real>
struct UnpackRealModes {
  LastAxis axis;
  const std::complex<Real>* inner;
  RealArray<Real> coefficients;

  NUFFT_HOST_DEVICE void operator()(std::int64_t line, std::int64_t index) const {
    const std::int64_t place = mode_at_index(index, axis.modes, axis.order) + axis.modes / 2;
    const bool is_upper = place >= axis.inner_modes;
    const Number<Real> pair =
        load(inner[line * axis.inner_modes +
                   axis.inner_index(is_upper ? place - axis.inner_modes : place)]);
    coefficients.set(line * axis.modes + index, is_upper ? pair.imaginary : pair.real);
  }
};

template <typename Real>
struct PackRealModes {
  LastAxis axis;
  RealArray<const Real> coefficients;
  std::complex<Real>* inner;

  NUFFT_HOST_DEVICE Real at(std::int64_t line, std::int64_t place) const {
    if (place >= axis.modes) return 0;
    return coefficients.get(line * axis.modes +
                            index_of_mode(place - axis.modes / 2, axis.modes, axis.order));
  }
  NUFFT_HOST_DEVICE void operator()(std::int64_t line, std::int64_t index) const {
    const std::int64_t place = axis.inner_place(index);
    store(inner[line * axis.inner_modes + index],
          {at(line, place), at(line, place + axis.inner_modes)});
  }
};

/// Writes the points and then their negatives, as [2 points, dimensions]. A row is an axis.
struct MirrorPoints {
  Points points;
  double* both;

  NUFFT_HOST_DEVICE void operator()(std::int64_t axis, std::int64_t point) const {
    const double coordinate = coordinate_of(points, point, static_cast<int>(axis));
    both[point * points.dimensions + axis] = coordinate;
    both[(points.count + point) * points.dimensions + axis] = -coordinate;
  }
};

/// The factors of a point and of its mirror, from the phase factors of the lower modes and of the
/// upper ones, which are the two sets of `shifts`.
template <typename Real>
NUFFT_HOST_DEVICE Number<Real> mirror_factor(const PointShifts<Real>& shifts, std::int64_t point,
                                             bool is_mirror) {
  Number<Real> lower = shifts.at(0, point), upper = shifts.at(1, point);
  if (is_mirror) {
    lower = conjugate(lower);
    upper = conjugate(upper);
  }
  return Number<Real>{lower.real - upper.imaginary, lower.imaginary + upper.real} * Real{0.5};
}

template <typename Real>
struct MirrorValues {
  PointShifts<Real> shifts;
  const std::complex<Real>* values;
  std::complex<Real>* both;

  NUFFT_HOST_DEVICE void operator()(std::int64_t vector, std::int64_t point) const {
    const Number<Real> value = load(values[vector * shifts.points + point]);
    std::complex<Real>* const own = both + 2 * vector * shifts.points + point;
    store(own[0], value * mirror_factor(shifts, point, false));
    store(own[shifts.points], conjugate(value) * mirror_factor(shifts, point, true));
  }
};

template <typename Real>
struct JoinMirroredValues {
  PointShifts<Real> shifts;
  const std::complex<Real>* both;
  std::complex<Real>* values;

  NUFFT_HOST_DEVICE void operator()(std::int64_t vector, std::int64_t point) const {
    const std::complex<Real>* const own = both + 2 * vector * shifts.points + point;
    store(values[vector * shifts.points + point],
          load(own[0]) * conjugate(mirror_factor(shifts, point, false)) +
              conjugate(load(own[shifts.points])) * mirror_factor(shifts, point, true));
  }
};

}  // namespace nufft
