// About the middles of both intervals, the phase factor is exp(-i c x y) for x and y in [-1, 1].
// Its cosine and its sine are symmetric kernels, whose eigenfunctions give the shortest such sum:
// about 2 c / pi terms and a few more, where interpolating in time would need over c. They are
// found at Chebyshev nodes, twice as many as the kernel's degree. An error that small at those
// nodes is at most sqrt(2) times as large between them, on each axis.

#include "fields/mri/library/segmentation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"
#include "fields/mri/library/dense.hpp"
#include "math/phasor.hpp"
#include "nufft/errors.hpp"

namespace nufft::mri {
namespace {

using std::numbers::pi;

/// The field map's range times the times' range. There are a few more segments than this.
constexpr double most_turns = 120;
constexpr int most_degrees = 300;

double node_angle(std::int64_t node, std::int64_t nodes) {
  return pi * (static_cast<double>(node) + 0.5) / static_cast<double>(2 * nodes);
}

struct NodeTerm {
  double value;
  int parity;
  std::vector<double> at_nodes;  ///< The positive ones.
};

/// The cosine or the sine at the positive nodes, which is all of it by symmetry.
Matrix<double> kernel_at_nodes(double bandwidth, std::int64_t nodes, int parity) {
  Matrix<double> kernel(nodes, nodes);
  for (std::int64_t row = 0; row < nodes; ++row) {
    for (std::int64_t column = 0; column < nodes; ++column) {
      const double angle =
          bandwidth * std::cos(node_angle(row, nodes)) * std::cos(node_angle(column, nodes));
      kernel[row][column] = parity == 0 ? std::cos(angle) : std::sin(angle);
    }
  }
  return kernel;
}

/// The largest terms, up to where what is left is under `error` at every pair of nodes.
std::vector<NodeTerm> largest_terms(double bandwidth, std::int64_t nodes, double error) {
  std::vector<NodeTerm> terms;
  for (const int parity : {0, 1}) {
    const Eigensystem system = find_eigensystem(kernel_at_nodes(bandwidth, nodes, parity));
    for (std::int64_t index = 0; index < nodes; ++index) {
      NodeTerm& term = terms.emplace_back(NodeTerm{system.values[index], parity, {}});
      for (std::int64_t node = 0; node < nodes; ++node)
        term.at_nodes.push_back(system.vectors[index][node].real());
    }
  }
  std::ranges::sort(terms, std::greater(),
                    [](const NodeTerm& term) { return std::fabs(term.value); });
  // Terms this small are the eigensolver's rounding.
  while (std::fabs(terms.back().value) < 4e-16 * std::fabs(terms.front().value)) terms.pop_back();
  Matrix<double> dropped(nodes, nodes);
  for (; terms.size() > 1; terms.pop_back()) {
    const NodeTerm& term = terms.back();
    const std::complex<double> weight =
        term.parity == 0 ? std::complex(term.value, 0.0) : std::complex(0.0, term.value);
    for (std::int64_t row = 0; row < nodes; ++row) {
      for (std::int64_t column = 0; column < nodes; ++column) {
        dropped[row][column] += weight * (term.at_nodes[row] * term.at_nodes[column]);
        if (std::norm(dropped[row][column]) > error * error) return terms;
      }
    }
  }
  return terms;
}

std::vector<double> chebyshev_coefficients(const NodeTerm& term, int degrees) {
  const std::int64_t nodes = std::ssize(term.at_nodes);
  std::vector<double> coefficients;
  for (int degree = term.parity; degree < degrees; degree += 2) {
    double sum = 0;
    for (std::int64_t node = 0; node < nodes; ++node) {
      const std::int64_t eighths = degree * (2 * node + 1) % (8 * nodes);
      sum += term.at_nodes[node] *
             phasor(static_cast<double>(eighths) / static_cast<double>(8 * nodes)).cosine;
    }
    coefficients.push_back((degree == 0 ? 1 : 2) * sum / static_cast<double>(nodes));
  }
  return coefficients;
}

}  // namespace

Interval Interval::of(std::span<const double> numbers, const char* name) {
  if (numbers.empty()) return {};
  const auto odd = std::ranges::find_if_not(numbers, [](double x) { return std::isfinite(x); });
  if (odd != numbers.end())
    throw InputError(fmt::format("{} has {} at index {}", name, *odd, odd - numbers.begin()));
  const auto [least, most] = std::ranges::minmax(numbers);
  return {least, most};
}

Segmentation::Segmentation(Interval hertz, Interval seconds, double error)
    : hertz_(hertz), seconds_(seconds) {
  const double turns = 4 * hertz.radius() * seconds.radius();
  if (!(turns <= most_turns)) {
    throw InputError(
        fmt::format("the field map spans {:g} to {:g} Hz and the times {:g} to {:g} s, which is "
                    "{:.3g} turns of "
                    "phase, and the limit is {:g}; check that they are in Hz and in seconds",
                    hertz.least, hertz.most, seconds.least, seconds.most, turns, most_turns));
  }
  const double bandwidth = pi / 2 * turns;
  // From this degree on, the Bessel functions in the kernel's Chebyshev series are under 1e-17.
  degrees_ = static_cast<int>(bandwidth + 12 * std::cbrt(bandwidth) + 8);
  for (const NodeTerm& term : largest_terms(bandwidth, degrees_, error / 2)) {
    terms_.push_back(
        {term.parity == 0 ? std::complex(term.value, 0.0) : std::complex(0.0, -term.value),
         term.parity, chebyshev_coefficients(term, degrees_)});
  }
}

template <typename Real, typename Phase>
void Segmentation::evaluate(std::span<const double> numbers, Interval interval, bool weighs,
                            Phase phase, int threads, std::complex<Real>* factors) const {
  constexpr std::int64_t run = 8;
  const std::int64_t count = std::ssize(numbers);
  for_each_item(threads, divide_up(count, run), [&](int, std::int64_t item) {
    const std::int64_t first = item * run;
    const std::int64_t length = std::min(run, count - first);
    double polynomials[most_degrees][run];
    std::complex<double> shared[run];
    for (std::int64_t lane = 0; lane < run; ++lane) {
      const double number = numbers[first + std::min(lane, length - 1)];
      polynomials[0][lane] = 1;
      polynomials[1][lane] =
          interval.radius() > 0 ? (number - interval.middle()) / interval.radius() : 0;
      const Phasor turn = phasor(phase(number));
      shared[lane] = {turn.cosine, turn.sine};
    }
    for (int degree = 2; degree < degrees_; ++degree) {
      for (std::int64_t lane = 0; lane < run; ++lane) {
        polynomials[degree][lane] = 2 * polynomials[1][lane] * polynomials[degree - 1][lane] -
                                    polynomials[degree - 2][lane];
      }
    }
    std::complex<Real>* row = factors + first;
    for (const Term& term : terms_) {
      double sums[run] = {};
      for (std::size_t index = 0; index < term.coefficients.size(); ++index) {
        for (std::int64_t lane = 0; lane < run; ++lane)
          sums[lane] += term.coefficients[index] * polynomials[2 * index + term.parity][lane];
      }
      for (std::int64_t lane = 0; lane < length; ++lane)
        row[lane] = sums[lane] * (weighs ? term.weight * shared[lane] : shared[lane]);
      row += count;
    }
  });
}

// f t = (f - f0) (t - t0) + (f - f0) t0 + f0 t, and the terms stand for the first of these.

template <typename Real>
void Segmentation::frequency_factors(std::span<const double> hertz, int threads,
                                     std::complex<Real>* factors) const {
  const auto phase = [&](double frequency) {
    return (hertz_.middle() - frequency) * seconds_.middle();
  };
  evaluate(hertz, hertz_, false, phase, threads, factors);
}

template <typename Real>
void Segmentation::time_factors(std::span<const double> seconds, int threads,
                                std::complex<Real>* factors) const {
  const auto phase = [&](double time) { return -hertz_.middle() * time; };
  evaluate(seconds, seconds_, true, phase, threads, factors);
}

template void Segmentation::frequency_factors(std::span<const double>, int,
                                              std::complex<float>*) const;
template void Segmentation::frequency_factors(std::span<const double>, int,
                                              std::complex<double>*) const;
template void Segmentation::time_factors(std::span<const double>, int, std::complex<float>*) const;
template void Segmentation::time_factors(std::span<const double>, int, std::complex<double>*) const;

}  // namespace nufft::mri
