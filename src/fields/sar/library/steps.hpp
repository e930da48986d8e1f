// The element-wise stages of the radar operators, as steps for `VectorWork`. Both backends compile
// them, and every pointer is in the device's memory.

#pragma once

#include "backend/number.hpp"
#include "backend/reductions.hpp"
#include "fields/sar/library/kernels.hpp"
#include "math/kaiser_bessel.hpp"

namespace nufft::sar {

/// A Kaiser-Bessel window through which range profiles are read `passes` times.
struct WindowPasses {
  int width = 0;
  double beta = 0;
  int passes = 0;
  double peak = 1;  ///< I0(beta).

  /// What they multiply a tone by.
  [[nodiscard]] NUFFT_HOST_DEVICE double gain(double cycles_per_cell) const {
    const double once =
        passes > 0 ? width * unscaled_transform(cycles_per_cell, width, beta) / peak : 1;
    double product = 1;
    for (int pass = 0; pass < passes; ++pass) product *= once;
    return product;
  }
};

/// Where each frequency lies in the spectrum of the profiles, in cycles per cell. One row.
struct PlaceTones {
  const double* frequencies;
  double carrier, cycles_per_hertz;
  double* places;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    places[index] = (frequencies[index] - carrier) * cycles_per_hertz;
  }
};

/// Divides each sample by the windows' gain at its own place. One row.
template <typename Real>
struct DeconvolveSamples {
  const double* places;
  WindowPasses cells, shifts;
  std::complex<Real>* samples;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    const double gain = cells.gain(places[index]) * shifts.gain(places[index]);
    store(samples[index], load(samples[index]) * static_cast<Real>(1 / gain));
  }
};

/// The transpose of `tabulate`: each sample of a profile gathers from the cells that it has a share
/// in. Rows are pulses, and columns samples.
template <typename Real>
struct UntabulateCells {
  RangeTable<Real> table;
  CellFit<Real> fit;
  Profiles<Real> layout;
  std::complex<Real>* samples;

  NUFFT_HOST_DEVICE void operator()(std::int64_t pulse, std::int64_t sample) const {
    Slot<Real> sums{};
    auto first_cell = static_cast<std::int32_t>(sample) - layout.shift;
    for (int tap = 0; tap < fit.width; ++tap, --first_cell) {
      if (first_cell < 0) first_cell += layout.period;
      for (std::int32_t cell = first_cell; cell < table.cells; cell += layout.period) {
        for (int plane = 0; plane < table.planes(); ++plane) {
          const Slot<Real> slot = table.at(pulse, cell, plane);
          for (int part = 0; part < Slot<Real>::parts; ++part) {
            sums.part[part] += fit.shares[plane][tap].part[part] * slot.part[part];
          }
        }
      }
    }
    Number<Real> sum{0, 0};
    for (int part = 0; part < Slot<Real>::parts; part += 2) {
      sum = sum + Number<Real>{sums.part[part], sums.part[part + 1]};
    }
    store(samples[pulse * layout.pitch + sample], sum);
  }
};

/// The adjoint of `weigh`. Rows are pulses, and columns tones.
template <typename Real>
struct UnweighSamples {
  static constexpr bool uses_fma = true;

  PhaseHistory<Real> history;  ///< Its values are the weighted samples.
  std::complex<Real>* samples;

  NUFFT_HOST_DEVICE void operator()(std::int64_t pulse, std::int64_t tone) const {
    const std::int64_t index = pulse * history.tone_count + tone;
    const Phasor rotation = history.rotation_of(pulse, tone, history.pulses[pulse].centre_delay);
    const Number<Real> value = load(history.values[index]);
    const Number<double> turned = Number<double>{value.real, value.imaginary} *
                                  Number<double>{rotation.cosine, -rotation.sine} *
                                  history.weight_of(pulse, tone);
    store(samples[index], {static_cast<Real>(turned.real), static_cast<Real>(turned.imaginary)});
  }
};

/// The sum of the sizes of the real and imaginary parts of the pixels that are not skipped.
template <typename Real>
struct ImageMagnitude : Sum {
  Pixels pixels;
  const std::complex<Real>* image;
  double* total;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t, std::int64_t index) const {
    Vector3 offset;
    if (!pixels.locate(index, offset)) return 0;
    const Number<Real> value = load(image[index]);
    return std::fabs(static_cast<double>(value.real)) + std::fabs(value.imaginary);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t, double sum) const { *total = sum; }
};

/// One sample of the phase history that an image would give, summed over every pixel in double: the
/// adjoint of backprojection's exact sum. One row.
template <typename Real>
struct ProjectSample {
  static constexpr bool uses_fma = true;

  PhaseHistory<Real> history;  ///< Without values.
  const ExactPoint* points;
  std::int64_t point_count;
  const std::complex<Real>* image;
  const std::int64_t* chosen;  ///< The samples wanted; null for 0, 1, 2...
  std::complex<Real>* samples;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    const std::int64_t sample = chosen != nullptr ? chosen[index] : index;
    const std::int64_t pulse = sample / history.tone_count;
    const std::int64_t tone = sample % history.tone_count;
    const double weight = history.weight_of(pulse, tone);
    Number<double> sum{0, 0};
    for (std::int64_t pixel = 0; pixel < point_count && weight != 0; ++pixel) {
      const Number<Real> value = load(image[pixel]);
      if (std::isnan(points[pixel].x.high) || (value.real == 0 && value.imaginary == 0)) continue;
      if (!points[pixel].dwell.holds(history.pulses[pulse].index)) continue;
      const Phasor rotation =
          history.rotation_of(pulse, tone, echo_delay(history.pulses[pulse].track, points[pixel]));
      sum = sum + Number<double>{value.real, value.imaginary} *
                      Number<double>{rotation.cosine, -rotation.sine};
    }
    store(samples[index],
          {static_cast<Real>(weight * sum.real), static_cast<Real>(weight * sum.imaginary)});
  }
};

/// Multiplies samples by the derivative of their phase by range, i sign 4 pi f / c. Rows are
/// pulses.
template <typename Real>
struct DifferentiateSamples {
  PhaseHistory<Real> history;
  std::complex<Real>* samples;

  NUFFT_HOST_DEVICE void operator()(std::int64_t pulse, std::int64_t tone) const {
    const std::int64_t index = pulse * history.tone_count + tone;
    const double hertz = history.frequencies != nullptr ? history.frequencies[index]
                                                        : history.tones[tone].hertz.high;
    const auto rate =
        static_cast<Real>(history.sign * 4 * std::numbers::pi * hertz / speed_of_light);
    store(samples[index], load(history.values[index]) * Number<Real>{0, rate});
  }
};

/// One component of the gradient by one antenna's position: the sum over pixels of the weighted
/// derivative by range, times that component of the direction from the pixel to the antenna. Rows
/// are [pulses, antennas, 3], and columns pixels.
template <typename Real>
struct PositionGradient : Sum {
  PhaseHistory<Real> history;  ///< Of differentiated samples.
  RangeTable<Real> table;      ///< Of the same; without slots where every term is summed.
  Pixels pixels;
  const ExactPoint* points;  ///< Only where every term is summed.
  const std::complex<Real>* weights;
  double* gradient;

  [[nodiscard]] NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t index) const {
    const std::int64_t pulse = row / 3 / pixels.antenna_count;
    const Pulse& own = history.pulses[pulse];
    Vector3 pixel;
    Number<double> slope{0, 0};
    if (own.amplitude == 0) return 0;
    if (table.slots == nullptr) {
      const ExactPoint& point = points[index];
      if (std::isnan(point.x.high) || !point.dwell.holds(own.index)) return 0;
      pixel = Vector3{point.x.high, point.y.high, point.z.high} - pixels.centre;
      slope = summed(pulse, echo_delay(own.track, point));
    } else {
      if (!pixels.locate(index, pixel) || !pixels.dwell_of(index).holds(own.index)) return 0;
      slope = looked_up(pulse, range_change(own.antennas, pixels.antenna_count, pixel));
    }
    const Vector3 path = own.antennas[row / 3 % pixels.antenna_count].offset - pixel;
    const double along = row % 3 == 0 ? path.x : row % 3 == 1 ? path.y : path.z;
    const Number<Real> weight = load(weights[index]);
    return along == 0 ? 0 : inner({weight.real, weight.imaginary}, slope) * along / length(path);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double sum) const {
    gradient[row] = sum / pixels.antenna_count;
  }

  [[nodiscard]] NUFFT_HOST_DEVICE Number<double> summed(std::int64_t pulse,
                                                        DoubleDouble delay) const {
    Number<double> sum{0, 0};
    for (std::int64_t tone = 0; tone < history.tone_count; ++tone) {
      Number<double> next{0, 0};
      history.term(pulse, tone, delay, next.real, next.imaginary);
      sum = sum + next;
    }
    return sum;
  }

  [[nodiscard]] NUFFT_HOST_DEVICE Number<double> looked_up(std::int64_t pulse, double range) const {
    const Rounded<double> cell =
        round_off(range * table.scale.cells_per_metre + table.scale.centre_cell);
    Number<double> value{0, 0};
    for (int plane = table.planes() - 1; plane >= 0; --plane) {
      const Slot<Real> slot = table.at(pulse, cell.whole, plane);
      for (int part = Slot<Real>::parts - 2; part >= 0; part -= 2) {
        value = value * cell.rest + Number<double>{slot.part[part], slot.part[part + 1]};
      }
    }
    const double angle = 2 * std::numbers::pi * round_off(range * table.scale.turns_per_metre).rest;
    return value * Number<double>{std::cos(angle), std::sin(angle)};
  }
};

}  // namespace nufft::sar
