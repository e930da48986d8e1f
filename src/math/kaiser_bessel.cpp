#include "math/kaiser_bessel.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"
#include "math/window_polynomial.hpp"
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
  constexpr std::int64_t modes_per_item = 8192;
  const int threads = count > 50000 ? default_threads() : 1;
  for_each_item(threads, divide_up(count, modes_per_item), [&](int, std::int64_t item) {
    const std::int64_t end = std::min(count, (item + 1) * modes_per_item);
    for (std::int64_t mode = item * modes_per_item; mode < end; ++mode) {
      const double frequency = static_cast<double>(mode) / static_cast<double>(cells);
      inverses[mode] = peak / unscaled_transform(frequency, width, beta);
    }
  });
  return inverses;
}

double mode_aliasing(double frequency, int width, double beta) {
  return std::sqrt(alias_power(frequency, width, beta)) /
         std::fabs(unscaled_transform(frequency, width, beta));
}

double largest_aliasing(std::int64_t modes, std::int64_t cells, int width, double beta) {
  // The error is even in the frequency, and in the point's offset from the middle of its cell.
  constexpr int offsets = 13;
  constexpr std::int64_t most_frequencies = 32;
  constexpr double between_samples = 1.05;
  const WindowPolynomial<double> window = fit_window<double>(width, beta);
  double taps[offsets][max_width<double>];
  for (int offset = 0; offset < offsets; ++offset) {
    for (int tap = 0; 2 * tap < width; ++tap) {
      const auto pair = evaluate_tap_pair<window_degree(max_width<double>)>(
          window, offset / (offsets - 1.0), tap);
      taps[offset][width - 1 - tap] = pair.mirror;
      taps[offset][tap] = pair.tap;
    }
  }

  const std::int64_t last_mode = modes / 2;
  const std::int64_t steps = std::min(last_mode, most_frequencies);
  const double peak = i0(beta) / width;
  double largest = 0;
  for (std::int64_t step = 0; step <= steps; ++step) {
    // Every mode where they are few; else the samples crowd towards the last, where the error
    // climbs.
    const double mode = steps == last_mode
                            ? static_cast<double>(step)
                            : static_cast<double>(last_mode) *
                                  (1 - squared(static_cast<double>(step) / most_frequencies));
    const double frequency = mode / static_cast<double>(cells);
    std::complex<double> phasors[max_width<double>];
    for (int tap = 0; tap < width; ++tap) {
      phasors[tap] = std::polar(1.0, 2 * pi * frequency * (tap - (width - 1) / 2.0));
    }
    const double deconvolution = peak / unscaled_transform(frequency, width, beta);
    for (int offset = 0; offset < offsets; ++offset) {
      std::complex<double> sum = 0;
      for (int tap = 0; tap < width; ++tap) sum += taps[offset][tap] * phasors[tap];
      const auto exact = std::polar(1.0, -pi * frequency * offset / (offsets - 1.0));
      largest = std::max(largest, std::norm(sum * deconvolution - exact));
    }
  }
  return between_samples * std::sqrt(largest);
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
