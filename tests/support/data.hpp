#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

#include "nufft/options.hpp"

namespace nufft::testing {

template <typename Real>
std::vector<Real> random_reals(std::int64_t count, std::uint64_t seed,
                               double low = -std::numbers::pi, double high = std::numbers::pi) {
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<double> uniform(low, high);
  std::vector<Real> result(count);
  for (Real& value : result) value = static_cast<Real>(uniform(generator));
  return result;
}

template <typename Real>
std::vector<std::complex<Real>> random_complex(std::int64_t count, std::uint64_t seed) {
  const std::vector<Real> parts = random_reals<Real>(2 * count, seed, -1, 1);
  std::vector<std::complex<Real>> result(count);
  for (std::int64_t index = 0; index < count; ++index) {
    result[index] = {parts[2 * index], parts[2 * index + 1]};
  }
  return result;
}

/// |actual - expected| / |expected| in the l2 norm. NaN, which passes no bound, for unequal sizes.
template <typename Actual, typename Expected>
double relative_error(const Actual& actual, const Expected& expected) {
  if (actual.size() != expected.size()) return std::nan("");
  double difference = 0;
  double norm = 0;
  for (std::size_t index = 0; index < actual.size(); ++index) {
    const std::complex<double> wanted(expected[index]);
    difference += std::norm(std::complex<double>(actual[index]) - wanted);
    norm += std::norm(wanted);
  }
  return difference == 0 ? 0 : std::sqrt(difference / norm);
}

using Exact = std::vector<std::complex<double>>;

/// The definitions, term by term in long double, sharing no code with the library. Points are
/// [count, dimensions], and the input holds any number of vectors.
Exact reference_type1(const Options& options, const std::vector<double>& points,
                      const Exact& values);
Exact reference_type2(const Options& options, const std::vector<double>& points,
                      const Exact& coefficients);

}  // namespace nufft::testing
