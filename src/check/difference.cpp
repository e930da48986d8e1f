#include "check/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace nufft::check {
namespace {

/// A factor that brings the largest finite part near 1, so that no square overflows or vanishes.
template <typename Real>
double normaliser(const std::vector<std::complex<Real>>& numbers) {
  double largest = 0;
  for (const std::complex<double> number : numbers) {
    const double size = std::max(std::fabs(number.real()), std::fabs(number.imag()));
    if (size > largest && std::isfinite(size)) largest = size;
  }
  return largest >= std::numeric_limits<double>::min() ? 1 / largest : 1;
}

double square(std::complex<double> number) {
  return number.real() * number.real() + number.imag() * number.imag();
}

}  // namespace

Namer place_in(std::string noun, Shape shape) {
  return [noun = std::move(noun), shape = std::move(shape)](std::int64_t index) {
    if (shape.size() < 2) return fmt::format("{} {}", noun, index);
    Shape place(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
      place[axis] = index % shape[axis];
    return fmt::format("{} {}", noun, format_shape(place));
  };
}

template <typename Real>
Difference measure(const std::vector<std::complex<Real>>& actual,
                   const std::vector<std::complex<Real>>& expected, const Namer& name,
                   std::span<const double> counts) {
  if (actual.size() != expected.size()) throw std::logic_error("compared arrays differ in length");
  if (actual.empty()) return {};
  const double factor = normaliser(expected);
  double error = 0;
  double norm = 0;
  double elements = 0;
  double worst = 0;
  std::int64_t worst_index = -1;
  for (std::size_t index = 0; index < actual.size(); ++index) {
    const std::complex<double> wanted = std::complex<double>(expected[index]) * factor;
    const double gap = square(std::complex<double>(actual[index]) * factor - wanted);
    const double count = counts.empty() ? 1 : counts[index % counts.size()];
    error += count * gap;
    norm += count * square(wanted);
    elements += count;
    if (!(gap <= worst) && !std::isnan(worst)) {
      worst = gap;
      worst_index = static_cast<std::int64_t>(index);
    }
  }
  Difference difference{.identical = std::memcmp(actual.data(), expected.data(),
                                                 actual.size() * sizeof(actual[0])) == 0};
  if (worst_index < 0) return difference;
  difference.relative = std::fabs(std::sqrt(error / norm));
  difference.worst = std::fabs(std::sqrt(worst * elements / norm));
  difference.where = name(worst_index);
  return difference;
}

template <typename Real>
double norm_of(const std::vector<std::complex<Real>>& numbers) {
  const double factor = normaliser(numbers);
  double sum = 0;
  for (const std::complex<double> number : numbers) sum += square(number * factor);
  return std::sqrt(sum) / factor;
}

template Difference measure(const std::vector<std::complex<float>>&,
                            const std::vector<std::complex<float>>&, const Namer&,
                            std::span<const double>);
template Difference measure(const Numbers&, const Numbers&, const Namer&, std::span<const double>);
template double norm_of(const std::vector<std::complex<float>>&);
template double norm_of(const Numbers&);

}  // namespace nufft::check
