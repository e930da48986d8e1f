#include "fields/sar/library/cell_fit.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <span>
#include <vector>

#include "math/kaiser_bessel.hpp"
#include "nufft/window.hpp"

namespace nufft::sar {
namespace {

using std::numbers::pi;
using Powers = std::array<long double, max_cell_terms>;

double factorial(int number) { return std::tgamma(number + 1); }

/// Cells from the middle of a cell to one of the samples that make it.
double tap_position(int tap, int width) { return tap - (width - 1) / 2.0; }

/// Adds `value` times the polynomial that is 1 at one node and 0 at the others.
void add_basis(Powers& sum, std::span<const double> nodes, std::size_t own, double value) {
  Powers basis{value};
  for (std::size_t other = 0; other < nodes.size(); ++other) {
    if (other == own) continue;
    const long double gap = static_cast<long double>(nodes[own]) - nodes[other];
    for (int power = max_cell_terms - 1; power >= 0; --power) {
      basis[power] = ((power > 0 ? basis[power - 1] : 0) - nodes[other] * basis[power]) / gap;
    }
  }
  for (int power = 0; power < max_cell_terms; ++power) sum[power] += basis[power];
}

template <typename Real>
void store_tap(CellFit<Real>& fit, int tap, const Powers& powers) {
  for (int part = 0; part < 2 * max_cell_terms; ++part) {
    fit.shares[part / Slot<Real>::parts][tap].part[part % Slot<Real>::parts] =
        static_cast<Real>(powers[part / 2]);
  }
}

}  // namespace

double lagrange_error(int width, double angle) {
  // The product of the distances to the samples is largest halfway between two.
  double distances = width == 1 ? 0.5 : 1;
  for (int tap = 0; tap < width && width > 1; ++tap)
    distances *= std::fabs(tap_position(tap, width));
  return distances * std::pow(angle, width) / factorial(width);
}

double chebyshev_error(int terms, double angle) {
  return 2 * std::pow(angle / 4, terms) / factorial(terms);
}

double chebyshev_angle(int terms, double error) {
  return 4 * std::pow(error * factorial(terms) / 2, 1.0 / terms);
}

double alias_error(int width, double beta, double angle) {
  // `mode_aliasing` is an rms over the cell. Its peak is about twice that, and interpolation at
  // Chebyshev nodes can magnify it by 2.5.
  constexpr double peak_over_rms = 5;
  constexpr int probes = 16;
  double worst = 0;
  for (int probe = 0; probe <= probes; ++probe) {
    worst = std::max(worst, mode_aliasing(angle / (2 * pi) * probe / probes, width, beta));
  }
  return peak_over_rms * worst;
}

template <typename Real>
CellFit<Real> fit_lagrange(int width) {
  std::vector<double> nodes(width);
  for (int tap = 0; tap < width; ++tap) nodes[tap] = tap_position(tap, width);
  CellFit<Real> fit{.width = width};
  for (int tap = 0; tap < width; ++tap) {
    Powers powers{};
    add_basis(powers, nodes, tap, 1);
    store_tap(fit, tap, powers);
  }
  return fit;
}

template <typename Real>
CellFit<Real> fit_kaiser_bessel(int width, double beta, int terms) {
  std::vector<double> nodes(terms);
  for (int node = 0; node < terms; ++node) {
    // Rounded so that its distance from a tap is exact.
    nodes[node] = std::rint(std::cos(pi * (node + 0.5) / terms) * 0x1p39) * 0x1p-40;
  }
  CellFit<Real> fit{.width = width};
  for (int tap = 0; tap < width; ++tap) {
    Powers powers{};
    for (int node = 0; node < terms; ++node) {
      add_basis(powers, nodes, node,
                kaiser_bessel(nodes[node] - tap_position(tap, width), width, beta));
    }
    store_tap(fit, tap, powers);
  }
  return fit;
}

template CellFit<float> fit_lagrange(int);
template CellFit<double> fit_lagrange(int);
template CellFit<float> fit_kaiser_bessel(int, double, int);
template CellFit<double> fit_kaiser_bessel(int, double, int);

}  // namespace nufft::sar
