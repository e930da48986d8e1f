// The arithmetic of the periodogram.
//
// With weights w that add up to 1, and values y of weighted mean 0 and variance 1, the fit at one
// frequency needs three sums over the points, where e = exp(2 pi i f t):
//
//     first = sum of w e,    signal = sum of w y e,    second = sum of w e^2.
//
// The frequencies are cut into blocks. Within a block the sums are type 1 transforms, whose values
// carry the phase of the block's middle frequency. All blocks of a curve share their sorted points,
// and each FFT is short enough to stay in a cache.

#pragma once

#include "backend/number.hpp"
#include "backend/reductions.hpp"
#include "math/phasor.hpp"

namespace nufft::series {

/// One point of a curve. Its time counts from that of the curve's middle point.
struct Epoch {
  double weight;
  double deviation;         ///< y
  double start_turns;       ///< The time times the first frequency, less whole turns.
  DoubleDouble step_turns;  ///< The same for the step.

  [[nodiscard]] NUFFT_HOST_DEVICE double turns_at(std::int64_t frequency) const {
    return start_turns + fractional_turns(static_cast<double>(frequency), step_turns);
  }
};

/// A direction of the fit with no more variance than this is singular, and is left out.
inline constexpr double least_variance = 1e-16;

/// The power from the points themselves, by Gram-Schmidt. It takes cos - 1 in place of the cosine,
/// and so stays accurate where all phases are nearly alike.
NUFFT_HOST_DEVICE double fit_exactly(const Epoch* epochs, std::int64_t count,
                                     std::int64_t frequency) {
  const auto columns_of = [&](const Epoch& epoch) {
    const Phasor half = phasor(epoch.turns_at(frequency) / 2);
    return Number<double>{-2 * half.sine * half.sine, 2 * half.sine * half.cosine};
  };
  Number<double> mean{0, 0};
  for (std::int64_t point = 0; point < count; ++point)
    mean = mean + columns_of(epochs[point]) * epochs[point].weight;
  Number<double> square{0, 0};
  for (std::int64_t point = 0; point < count; ++point) {
    const Number<double> own = columns_of(epochs[point]) + mean * -1.0;
    square = square + own * own * epochs[point].weight;
  }
  // Turned by half the angle of that sum, the two columns are orthogonal but for rounding.
  const double angle = std::atan2(square.imaginary, square.real) / 2;
  const Number<double> turn{std::cos(angle), -std::sin(angle)};
  double wide = 0, narrow = 0, overlap = 0, along_wide = 0, along_narrow = 0;
  for (std::int64_t point = 0; point < count; ++point) {
    const Epoch& epoch = epochs[point];
    const Number<double> own = (columns_of(epoch) + mean * -1.0) * turn;
    wide += epoch.weight * own.real * own.real;
    narrow += epoch.weight * own.imaginary * own.imaginary;
    overlap += epoch.weight * own.real * own.imaginary;
    along_wide += epoch.weight * epoch.deviation * own.real;
    along_narrow += epoch.weight * epoch.deviation * own.imaginary;
  }
  if (!(wide > least_variance)) return 0;
  narrow -= overlap * overlap / wide;
  along_narrow -= overlap * along_wide / wide;
  const double power = along_wide * along_wide / wide +
                       (narrow > least_variance ? along_narrow * along_narrow / narrow : 0);
  return power < 1 ? power : 1;
}

/// Some curves, padded to one length with points of weight 0, and some blocks of frequencies.
struct Pass {
  const Epoch* epochs;  ///< [curves, points]
  std::int64_t points;
  std::int64_t first_block;
  std::int64_t blocks;
  std::int64_t block_size;
};

/// Over [curves x blocks, points].
template <typename Real>
struct Modulate {
  static constexpr bool uses_fma = true;
  Pass pass;
  std::complex<Real>* singles;  ///< [curves, blocks, 2, points], for `first` and `signal`.
  std::complex<Real>* doubles;  ///< [curves, blocks, points], for `second`.

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t point) const {
    const Epoch& epoch = pass.epochs[row / pass.blocks * pass.points + point];
    const std::int64_t block = pass.first_block + row % pass.blocks;
    const Phasor phase = phasor(epoch.turns_at(block * pass.block_size + pass.block_size / 2));
    const Number<double> unit{phase.cosine, phase.sine};
    const auto put = [](std::complex<Real>& place, Number<double> value) {
      store(place, Number<Real>{static_cast<Real>(value.real), static_cast<Real>(value.imaginary)});
    };
    put(singles[2 * row * pass.points + point], unit * epoch.weight);
    put(singles[(2 * row + 1) * pass.points + point], unit * (epoch.weight * epoch.deviation));
    put(doubles[row * pass.points + point], unit * unit * epoch.weight);
  }
};

/// Over [curves x blocks, block size]. It writes -1 where the sums' errors could take the power
/// beyond the tolerance.
///
/// The power is b^T M^-1 b, for the 2 x 2 covariance M of cosine and sine. If no sum is off by more
/// than E, then M is off by at most E (1 + 2 |first|^2), and the power by
/// E (1 + |M^-1 b|^2 (2 + 2 |first|^2)), to first order.
template <typename Real>
struct SolveFit {
  static constexpr bool uses_fma = true;
  Pass pass;
  const Real* singles;  ///< The transforms of `Modulate`'s, as real and imaginary parts.
  const Real* doubles;
  Real* power;  ///< [curves, pitch]
  std::int64_t pitch;
  Real sum_error;
  Real most_gain;  ///< The tolerance over E, less 1 and less the second order.

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t mode) const {
    const Real* first = singles + 2 * (2 * row * pass.block_size + mode);
    const Real* signal = first + 2 * pass.block_size;
    const Real* second = doubles + 2 * (row * pass.block_size + mode);
    const Real cosines = (1 + second[0]) / 2 - first[0] * first[0];
    const Real sines = (1 - second[0]) / 2 - first[1] * first[1];
    const Real mixed = second[1] / 2 - first[0] * first[1];
    const Real determinant = cosines * sines - mixed * mixed;
    const Real cosine_part = sines * signal[0] - mixed * signal[1];
    const Real sine_part = cosines * signal[1] - mixed * signal[0];
    const Real fitted = (signal[0] * cosine_part + signal[1] * sine_part) / determinant;
    const Real gain = (cosine_part * cosine_part + sine_part * sine_part) *
                      (2 + 2 * (first[0] * first[0] + first[1] * first[1]));
    // The trace is at most 1, so the determinant is below the smaller eigenvalue.
    const bool is_sound = (determinant > 32 * sum_error) &
                          (gain <= most_gain * determinant * determinant) & (fitted <= 1);
    power[row / pass.blocks * pitch + (pass.first_block + row % pass.blocks) * pass.block_size +
          mode] = is_sound ? fitted : -1;
  }
};

/// Over [curves, frequencies]: fits anew where the power is below 0, and hands the power out.
template <typename Real>
struct FinishPower {
  static constexpr bool uses_fma = true;
  const Epoch* epochs;
  std::int64_t points;
  const std::int64_t* lengths;
  bool fits_all;
  Real* power;
  std::int64_t pitch;
  Real* result;  ///< Null, or with these strides.
  std::int64_t curve_stride;
  std::int64_t stride;

  NUFFT_HOST_DEVICE void operator()(std::int64_t curve, std::int64_t frequency) const {
    Real& own = power[curve * pitch + frequency];
    if (fits_all || own < 0) [[unlikely]]
      own = static_cast<Real>(fit_exactly(epochs + curve * points, lengths[curve], frequency));
    if (result != nullptr) result[curve * curve_stride + frequency * stride] = own;
  }
};

struct FoundPeak {
  double key;  ///< Its power in the high bits, and its place in the low ones; -1 for no peak.
  std::int64_t frequency;
  double power;
};

/// Over [curves, frequencies]: the highest local maximum below the one that was found before.
template <typename Real>
struct FindPeak : Largest {
  const Real* power;
  std::int64_t pitch;
  std::int64_t frequencies;
  std::int64_t places;  ///< A power of two, from `frequencies` up.
  double levels;        ///< 2^52 over that.
  FoundPeak* found;     ///< [curves, peaks]
  std::int64_t peaks;
  std::int64_t rank;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t curve, std::int64_t frequency) const {
    const Real* own = power + curve * pitch + frequency;
    const bool is_peak = (*own > (frequency > 0 ? own[-1] : 0)) &
                         (*own >= (frequency + 1 < frequencies ? own[1] : 0));
    const auto key = static_cast<double>(static_cast<std::int64_t>(*own * levels) * places +
                                         (places - 1 - frequency));
    const bool is_new = rank == 0 || key < found[curve * peaks + rank - 1].key;
    return (is_peak & is_new) ? key : -1;
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t curve, double key) const {
    const std::int64_t frequency =
        key < 0 ? 0 : places - 1 - static_cast<std::int64_t>(key) % places;
    found[curve * peaks + rank] = {key, frequency,
                                   key < 0 ? 0.0 : power[curve * pitch + frequency]};
  }
};

}  // namespace nufft::series
