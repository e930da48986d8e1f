#include "fields/radio/library/exact.hpp"

#include <algorithm>

#include "backend/vector_work.hpp"
#include "core/interrupt.hpp"

namespace nufft::radio {
namespace {

/// A pixel as (l, m, n - 1), or a sample as (u, v, w), in units whose product is turns.
struct Term {
  DoubleDouble across;
  DoubleDouble up;
  DoubleDouble deep;
  Number<double> value{};
};

/// l and m are whole numbers of pixels, so they need no second part.
NUFFT_HOST_DEVICE double turns_between(const Term& pixel, const Term& sample) {
  return fractional_turns(pixel.across.high, sample.across) +
         fractional_turns(pixel.up.high, sample.up) +
         (fractional_turns(pixel.deep.high, sample.deep) + pixel.deep.low * sample.deep.high);
}

/// Adds value exp(+2 pi i turns) of one term to the sum of one output.
struct AddTerm {
  static constexpr bool uses_fma = true;
  const Term* terms;
  Term* outputs;
  bool terms_are_pixels;

  NUFFT_HOST_DEVICE void operator()(std::int64_t output, std::int64_t term) const {
    Term& sum = outputs[output];
    const double turns =
        terms_are_pixels ? turns_between(terms[term], sum) : turns_between(sum, terms[term]);
    sum.value = sum.value + terms[term].value * turned_by<double>(turns);
  }
};

bool is_visible(const SkyGrid& sky, std::int64_t index) {
  return sky.squared_radius(index / sky.columns - sky.rows / 2,
                            index % sky.columns - sky.columns / 2) <= 1;
}

Term pixel_term(const SkyGrid& sky, std::int64_t index) {
  const std::int64_t up = index / sky.columns - sky.rows / 2;
  const std::int64_t right = index % sky.columns - sky.columns / 2;
  const long double pixel = sky.pixel;
  const long double squared_radius = std::min((up * up + right * right) * pixel * pixel, 1.0L);
  const long double depth = -squared_radius / (1 + std::sqrt(1 - squared_radius)) / pixel;
  const auto high = static_cast<double>(depth);
  return {{static_cast<double>(-right)},
          {static_cast<double>(up)},
          {high, static_cast<double>(depth - high)}};
}

Term sample_term(const SkyGrid& sky, const Coverage& coverage, std::int64_t index) {
  const std::int64_t row = index / coverage.channels;
  const DoubleDouble scale = cycles_per_metre(
      coverage.frequencies[coverage.first_frequency(row) + index % coverage.channels], sky.pixel);
  const double* uvw = &coverage.uvw[3 * row];
  return {multiply({uvw[0]}, scale), multiply({uvw[1]}, scale), multiply({uvw[2]}, scale)};
}

/// Adds terms 0 to `count` - 1 to every output, a block at a time. `value_of` is 0 for a term that
/// plays no part, and `term_of` is then not asked.
template <typename ValueOf, typename TermOf>
void add_terms(Device& host, std::vector<Term>& outputs, bool terms_are_pixels, std::int64_t count,
               const ValueOf& value_of, const TermOf& term_of) {
  constexpr std::size_t block = 4096;
  std::vector<Term> terms;
  for (std::int64_t index = 0; index < count;) {
    for (terms.clear(); index < count && terms.size() < block; ++index) {
      const std::complex<double> value = value_of(index);
      if (value != 0.0) terms.emplace_back(term_of(index)).value = {value.real(), value.imag()};
    }
    poll_interrupt();
    // One part to a row, so that one thread takes all terms of an output.
    const std::int64_t length = std::ssize(terms);
    cpu::apply(host, {std::ssize(outputs), length, length, 1},
               AddTerm{terms.data(), outputs.data(), terms_are_pixels});
  }
}

}  // namespace

template <typename Real, typename Value>
Numbers exact_pixels(Device& host, const SkyGrid& sky, const WeightedCoverage<Real>& samples,
                     const std::complex<Value>* values, const Indices& chosen) {
  std::vector<Term> pixels;
  for (const std::int64_t pixel : chosen) pixels.push_back(pixel_term(sky, pixel));
  const auto conjugate_value = [&](std::int64_t index) -> std::complex<double> {
    const double weight = samples.weights.empty() ? 1 : samples.weights[index];
    if (weight == 0 || values == nullptr) return weight;
    return weight * std::conj(std::complex<double>(values[index]));
  };
  add_terms(host, pixels, false, samples.coverage.samples(), conjugate_value,
            [&](std::int64_t index) { return sample_term(sky, samples.coverage, index); });
  Numbers sums(chosen.size());
  for (std::size_t index = 0; index < sums.size(); ++index)
    sums[index] = is_visible(sky, chosen[index]) ? pixels[index].value.real : 0;
  return sums;
}

template <typename Real, typename Value>
Numbers exact_samples(Device& host, const SkyGrid& sky, const WeightedCoverage<Real>& samples,
                      Pixels<const Value> image, const Indices& chosen) {
  std::vector<Term> outputs;
  for (const std::int64_t sample : chosen)
    outputs.push_back(sample_term(sky, samples.coverage, sample));
  const auto brightness = [&](std::int64_t pixel) -> double {
    return image[pixel] != 0 && is_visible(sky, pixel) ? image[pixel] : 0;
  };
  add_terms(host, outputs, true, sky.pixels(), brightness,
            [&](std::int64_t pixel) { return pixel_term(sky, pixel); });
  Numbers sums(chosen.size());
  for (std::size_t index = 0; index < sums.size(); ++index) {
    if (samples.drops_unweighted && !samples.weights.empty() && samples.weights[chosen[index]] == 0)
      continue;
    sums[index] = {outputs[index].value.real, outputs[index].value.imaginary};
  }
  return sums;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define NUFFT_EXACT_SUMS(Real, Value)                                                    \
  template Numbers exact_pixels(Device&, const SkyGrid&, const WeightedCoverage<Real>&,  \
                                const std::complex<Value>*, const Indices&);             \
  template Numbers exact_samples(Device&, const SkyGrid&, const WeightedCoverage<Real>&, \
                                 Pixels<const Value>, const Indices&)
// NOLINTEND(bugprone-macro-parentheses)
NUFFT_EXACT_SUMS(float, float);
NUFFT_EXACT_SUMS(float, double);
NUFFT_EXACT_SUMS(double, double);

}  // namespace nufft::radio
