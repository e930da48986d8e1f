#include "math/window_polynomial.hpp"

#include <array>
#include <numbers>

#include "nufft/window.hpp"

namespace nufft {
namespace {

constexpr int max_terms = window_degree(max_width<double>) + 1;
using Terms = std::array<long double, max_terms>;

/// The coefficients, by power, of the polynomial through the given values, by Newton's form.
Terms interpolate(const Terms& nodes, Terms values, int terms) {
  for (int order = 1; order < terms; ++order) {
    for (int node = terms - 1; node >= order; --node) {
      values[node] = (values[node] - values[node - 1]) / (nodes[node] - nodes[node - order]);
    }
  }
  for (int node = terms - 2; node >= 0; --node) {
    for (int power = node; power < terms - 1; ++power) {
      values[power] -= nodes[node] * values[power + 1];
    }
  }
  return values;
}

}  // namespace

template <typename Real>
WindowPolynomial<Real> fit_window(int width, double beta) {
  const int terms = window_degree(width) + 1;
  Terms nodes{};
  for (int node = 0; node < terms; ++node) {
    // Rounded so that tap + node is exact.
    const double exact = std::cos(std::numbers::pi * (node + 0.5) / terms);
    nodes[node] = std::rint(exact * 0x1p40) * 0x1p-40;
  }

  WindowPolynomial<Real> window{};
  for (int tap = 0; tap < (width + 1) / 2; ++tap) {
    Terms values{};
    for (int node = 0; node < terms; ++node) {
      const auto fraction = static_cast<double>((nodes[node] + 1) / 2);
      values[node] = kaiser_bessel(tap + fraction - width / 2.0, width, beta);
    }
    const Terms powers = interpolate(nodes, values, terms);
    for (int power = 0; power < terms; power += 2 * tap + 1 == width ? 2 : 1) {
      window.coefficients[power][tap] = static_cast<Real>(powers[power]);
    }
  }
  return window;
}

template WindowPolynomial<float> fit_window<float>(int, double);
template WindowPolynomial<double> fit_window<double>(int, double);

}  // namespace nufft
