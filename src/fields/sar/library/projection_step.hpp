#pragma once

#include "backend/number.hpp"
#include "fields/sar/library/kernels.hpp"

namespace nufft::sar {

/// One sample of the phase history that an image would give, summed over every pixel in double: the
/// adjoint of backprojection's exact sum. It is a step for `VectorWork`, with one row.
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
      const Phasor rotation =
          history.rotation_of(pulse, tone, echo_delay(history.pulses[pulse].track, points[pixel]));
      sum = sum + Number<double>{value.real, value.imaginary} *
                      Number<double>{rotation.cosine, -rotation.sine};
    }
    store(samples[index],
          {static_cast<Real>(weight * sum.real), static_cast<Real>(weight * sum.imaginary)});
  }
};

}  // namespace nufft::sar
