// CLEAN's minor cycle, over a list of the brightest pixels (Clark 1980).
//
// One iteration is one reduction. It takes the last component's point spread function out of every
// listed pixel, finds the brightest that is left, and makes that the next component. All state is
// in the device's memory, so the host queues many iterations without waiting for any.

#pragma once

#include <cstring>

#include "backend/number.hpp"
#include "backend/reductions.hpp"
#include "fields/radio/library/geometry.hpp"

namespace nufft::radio {

template <typename Real>
struct Candidate {
  std::int32_t row;
  std::int32_t column;
  Real residual;
  Real flux;  ///< What this cycle has added to the model.
};

template <typename Real>
struct MinorCycle {
  Candidate<Real> last;  ///< The component that is still to be subtracted; of flux 0 for none.
  std::int64_t iterations;
  bool is_over;
};

/// The candidate's number fits below its brightness in one double, so the largest key names it.
inline constexpr std::int64_t max_candidates = 1 << 20;

template <typename Real>
struct SubtractAndFindPeak : Largest {
  SkyGrid sky;
  const Real* point_spread;
  Candidate<Real>* candidates;
  MinorCycle<Real>* cycle;
  Real gain;
  Real floor;  ///< The cycle is over once no candidate is brighter.

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t /*row*/, std::int64_t index) const {
    Candidate<Real>& own = candidates[index];
    const std::int64_t row = own.row - cycle->last.row + sky.rows / 2;
    const std::int64_t column = own.column - cycle->last.column + sky.columns / 2;
    if (row >= 0 && row < sky.rows && column >= 0 && column < sky.columns)
      own.residual -= cycle->last.flux * point_spread[row * sky.columns + column];
    // Floats that are not negative are in the order of their bits.
    const auto brightness = static_cast<float>(std::fabs(own.residual) / floor);
    std::uint32_t bits = 0;
    std::memcpy(&bits, &brightness, sizeof bits);
    return static_cast<double>(bits * max_candidates + index);
  }

  NUFFT_HOST_DEVICE void finish(std::int64_t /*row*/, double key) const {
    Candidate<Real>& peak = candidates[static_cast<std::int64_t>(key) % max_candidates];
    cycle->is_over = !(std::fabs(peak.residual) > floor);
    cycle->last = {peak.row, peak.column, 0, cycle->is_over ? 0 : gain * peak.residual};
    peak.flux += cycle->last.flux;
    if (!cycle->is_over) ++cycle->iterations;
  }
};

/// The variance that noise of the values' size would have in an image of them.
template <typename Real>
struct ImageVariance : Sum {
  const std::complex<Real>* values;
  const Real* weights;
  double* variance;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t /*row*/, std::int64_t sample) const {
    const Number<Real> weighted = load(values[sample]) * weights[sample];
    return weights[sample] > 0 ? inner(weighted, weighted) / 2 : 0;
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t /*row*/, double total) const { *variance = total; }
};

/// Turns the model's visibilities into what is left of the measured ones.
template <typename Real>
struct SubtractModel {
  const std::complex<Real>* measured;
  std::complex<Real>* model;

  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t sample) const {
    store(model[sample], load(measured[sample]) + load(model[sample]) * Real{-1});
  }
};

}  // namespace nufft::radio
