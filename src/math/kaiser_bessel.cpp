#include "math/kaiser_bessel.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nufft/i0.hpp"

namespace nufft {
namespace {

using std::numbers::pi;

double squared(double value) { return value * value; }

/// The sum of the squared `unscaled_transform` over the aliases of a frequency: four on each side,
/// and the rest by their asymptote.
double alias_power(double frequency, int width, double beta) {
  double power = 1 / (4.5 * squared(pi * width));
  for (int alias = 1; alias <= 4; ++alias) {
    power += squared(unscaled_transform(frequency + alias, width, beta)) +
             squared(unscaled_transform(frequency - alias, width, beta));
  }
  return power;
}

/// The mean of `unscaled_transform` to the power 2 or -2, from frequency 0 to `edge`.
double mean_power(double edge, int power, int width, double beta) {
  constexpr int nodes = 16;
  double sum = 0;
  for (int node = 0; node < nodes; ++node) {
    const double square = squared(unscaled_transform(edge * (node + 0.5) / nodes, width, beta));
    sum += power > 0 ? square : 1 / square;
  }
  return sum / nodes;
}

}  // namespace

double choose_beta(int width, double oversampling, bool strict) {
  const double edge = width * (1 - 0.5 / std::min(oversampling, max_useful_oversampling));
  return pi * std::sqrt(squared(edge) - (strict ? 0.8 : 0.68 - 0.5 / width));
}

double window_transform(double frequency, int width, double beta) {
  return width * unscaled_transform(frequency, width, beta) / i0(beta);
}

std::vector<double> inverse_window_transform(std::int64_t count, std::int64_t cells, int width,
                                             double beta) {
  std::vector<double> inverses(count);
  const double peak = i0(beta) / width;
#pragma omp parallel for if (count > 50000)
  for (std::int64_t mode = 0; mode < count; ++mode) {
    const double frequency = static_cast<double>(mode) / static_cast<double>(cells);
    inverses[mode] = peak / unscaled_transform(frequency, width, beta);
  }
  return inverses;
}

double mode_aliasing(double frequency, int width, double beta) {
  return std::sqrt(alias_power(frequency, width, beta)) /
         std::fabs(unscaled_transform(frequency, width, beta));
}

double aliasing_estimate(int width, double oversampling) {
  const double decay = std::sqrt(1 - 1 / std::min(oversampling, max_useful_oversampling));
  return 0.23 * std::exp((3.5 - pi * width) * decay);
}

double rounding_gain(std::int64_t modes, std::int64_t cells, int width, double beta) {
  const double edge = static_cast<double>(modes) / static_cast<double>(2 * cells);
  return std::sqrt(mean_power(0.5, 2, width, beta) * mean_power(edge, -2, width, beta));
}

AxisError axis_error(std::int64_t modes, std::int64_t cells, int width, double beta) {
  AxisError squares{};
  const auto include = [&](double frequency, double weight) {
    const double gain = 1 / squared(unscaled_transform(frequency, width, beta));
    const double aliasing = alias_power(frequency, width, beta) * gain;
    squares.mean_aliasing += weight * aliasing;
    squares.mean_rounding += weight * gain;
    squares.worst_aliasing = std::max(squares.worst_aliasing, aliasing);
    squares.worst_rounding = std::max(squares.worst_rounding, gain);
  };

  constexpr int nodes = 48;
  const auto count = static_cast<double>(modes);
  const double length = std::min(static_cast<double>(cells), max_useful_oversampling * count);
  if (modes <= 256) {
    for (std::int64_t mode = 0; mode <= modes / 2; ++mode) {
      const int copies = mode == 0 || 2 * mode == modes ? 1 : 2;
      include(static_cast<double>(mode) / length, copies / count);
    }
  } else {
    // The nodes crowd towards the last mode, where the error climbs.
    const double edge = count / (2 * length);
    for (int node = 0; node < nodes; ++node) {
      const double place = (node + 0.5) / nodes;
      include(edge * (1 - squared(place)), 2 * place / nodes);
    }
    include(edge, 0);
  }

  const double power = mean_power(0.5, 2, width, beta);
  return {std::sqrt(squares.mean_aliasing), std::sqrt(squares.worst_aliasing),
          std::sqrt(power * squares.mean_rounding), std::sqrt(power * squares.worst_rounding)};
}

}  // namespace nufft
