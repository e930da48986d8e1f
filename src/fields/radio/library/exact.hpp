// The measurement equation term by term, in double precision, on the CPU. The tolerance is a
// promise against these sums. All arrays are in host memory.

#pragma once

#include "fields/radio/library/image_steps.hpp"
#include "operator/operator.hpp"

namespace nufft::radio {

template <typename Real>
struct WeightedCoverage {
  Coverage coverage{};
  std::span<const Real> weights{};  ///< [rows, channels]; empty for ones.
  bool drops_unweighted = false;    ///< A sample of weight 0 is predicted as 0, which saves time.
};

/// The chosen pixels of `Imager::form_image`. Null values stand for ones.
template <typename Real, typename Value>
Numbers exact_pixels(Device& host, const SkyGrid& sky, const WeightedCoverage<Real>& samples,
                     const std::complex<Value>* values, const Indices& chosen);
/// The chosen samples of `Imager::predict`.
template <typename Real, typename Value>
Numbers exact_samples(Device& host, const SkyGrid& sky, const WeightedCoverage<Real>& samples,
                      Pixels<const Value> image, const Indices& chosen);

template <typename Real>
void form_image_exactly(Device& host, const SkyGrid& sky, const WeightedCoverage<Real>& samples,
                        const std::complex<Real>* values, Pixels<Real> image, double scale) {
  const Numbers sums = exact_pixels(host, sky, samples, values, all_indices(sky.pixels()));
  for (std::int64_t pixel = 0; pixel < sky.pixels(); ++pixel)
    image[pixel] = static_cast<Real>(scale * sums[pixel].real());
}

template <typename Real>
void predict_exactly(Device& host, const SkyGrid& sky, const WeightedCoverage<Real>& samples,
                     Pixels<const Real> image, std::complex<Real>* values) {
  for (const std::complex<double> sum :
       exact_samples(host, sky, samples, image, all_indices(samples.coverage.samples())))
    *values++ = std::complex<Real>(sum);
}

}  // namespace nufft::radio
