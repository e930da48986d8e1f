#include "fields/sar/library/taper.hpp"

#include <array>
#include <cmath>
#include <numbers>

namespace nufft::sar {
namespace {

using std::numbers::pi;

constexpr int taylor_nbar = 4;
constexpr double taylor_decibels = 35;

/// The Fourier coefficients F_m of Taylor's window, whose first nbar - 1 zeros each way are
/// those of the Chebyshev pattern, dilated to meet the zeros of the sinc. F_0 is unused.
std::array<double, taylor_nbar> taylor_coefficients() {
  const double a = std::acosh(std::pow(10, taylor_decibels / 20)) / pi;
  const auto squared_zero = [&](int n) { return a * a + (n - 0.5) * (n - 0.5); };
  const double dilation = taylor_nbar * taylor_nbar / squared_zero(taylor_nbar);
  std::array<double, taylor_nbar> coefficients{};
  for (int m = 1; m < taylor_nbar; ++m) {
    coefficients[m] = m % 2 == 1 ? 0.5 : -0.5;
    for (int n = 1; n < taylor_nbar; ++n) {
      coefficients[m] *= 1 - m * m / (dilation * squared_zero(n));
      if (n != m) coefficients[m] /= 1 - static_cast<double>(m * m) / (n * n);
    }
  }
  return coefficients;
}

double taylor_series(double angle) {
  static const std::array<double, taylor_nbar> coefficients = taylor_coefficients();
  double sum = 1;
  for (int m = 1; m < taylor_nbar; ++m) sum += 2 * coefficients[m] * std::cos(m * angle);
  return sum;
}

}  // namespace

double taper_weight(Taper taper, std::int64_t index, std::int64_t count) {
  if (taper == Taper::none || count == 1) return 1;
  const double angle = pi * static_cast<double>(2 * index - (count - 1));
  if (taper == Taper::taylor) {
    return taylor_series(angle / static_cast<double>(count)) / taylor_series(0);
  }
  const double pedestal = taper == Taper::hann ? 0.5 : 0.54;
  return pedestal + (1 - pedestal) * std::cos(angle / static_cast<double>(count - 1));
}

}  // namespace nufft::sar
