// Where the benchmark's points lie.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bench/transforms.hpp"
#include "core/thread_pool.hpp"

namespace nufft::bench {
namespace {

using std::numbers::pi;
using Vector = std::array<double, max_dimensions>;

constexpr double golden_angle = pi / std::numbers::phi;

/// `path(readout)` gives a function from the number of a sample to its coordinates.
template <typename Real, typename Path>
std::vector<Real> trace(const Problem& problem, std::int64_t samples, Path path) {
  const std::int64_t dimensions = std::ssize(problem.modes);
  std::vector<Real> points(problem.points * dimensions);
  for_each_item(default_threads(), divide_up(problem.points, samples),
                [&](int, std::int64_t readout) {
                  const auto place = path(readout);
                  const std::int64_t first = readout * samples;
                  for (std::int64_t sample = 0; sample < std::min(samples, problem.points - first);
                       ++sample) {
                    const Vector point = place(sample);
                    for (int axis = 0; axis < dimensions; ++axis)
                      points[(first + sample) * dimensions + axis] = static_cast<Real>(point[axis]);
                  }
                });
  return points;
}

double ratio(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// Spokes turn by the golden angle, and in 3D climb evenly from the equator to the pole.
template <typename Real>
std::vector<Real> spokes(const Problem& problem, std::int64_t samples) {
  const bool flat = problem.modes.size() == 2;
  return trace<Real>(problem, samples, [&](std::int64_t spoke) {
    const double angle =
        static_cast<double>(spoke) * (flat ? golden_angle : pi * (3 - std::sqrt(5.0)));
    const double height = flat ? 0 : ratio(2 * spoke + 1, 2 * divide_up(problem.points, samples));
    const double across = std::sqrt(1 - height * height);
    const Vector direction{across * std::cos(angle), across * std::sin(angle), height};
    return [=](std::int64_t sample) {
      const double radius = pi * (2 * ratio(sample, samples) - 1);
      return Vector{radius * direction[0], radius * direction[1], radius * direction[2]};
    };
  });
}

/// A scanner takes one spoke in every plane before it turns to the next.
template <typename Real>
std::vector<Real> stars(const Problem& problem, std::int64_t samples) {
  const std::int64_t planes = problem.modes[0];
  return trace<Real>(problem, samples, [&](std::int64_t readout) {
    const std::int64_t spoke = readout / planes;
    const double angle = static_cast<double>(spoke) * golden_angle;
    const double height = 2 * pi * ratio(readout % planes - planes / 2, planes);
    return [=](std::int64_t sample) {
      const double radius = pi * (2 * ratio(sample, samples) - 1);
      return Vector{height, radius * std::cos(angle), radius * std::sin(angle)};
    };
  });
}

/// Together the arms lie one mode apart on average.
template <typename Real>
std::vector<Real> spiral(const Problem& problem, std::int64_t samples) {
  const std::int64_t arms = divide_up(problem.points, samples);
  const double turns = ratio(problem.modes[0], 2 * arms);
  return trace<Real>(problem, samples, [&](std::int64_t arm) {
    return [=](std::int64_t sample) {
      const double time = ratio(sample, samples);
      const double angle = 2 * pi * (turns * time + ratio(arm, arms));
      const double radius = pi * std::pow(time, 1.5);
      return Vector{radius * std::cos(angle), radius * std::sin(angle), 0};
    };
  });
}

std::vector<std::array<double, 2>> disc_lattice(std::int64_t diameter) {
  std::vector<std::array<double, 2>> lattice;
  for (std::int64_t row = -diameter / 2; row <= diameter / 2; ++row) {
    for (std::int64_t column = -diameter / 2; column <= diameter / 2; ++column) {
      if (4 * (row * row + column * column) < diameter * diameter)
        lattice.push_back({2 * pi * ratio(row, diameter), 2 * pi * ratio(column, diameter)});
    }
  }
  return lattice;
}

template <typename Real>
std::vector<Real> discs(const Problem& problem) {
  const auto lattice = disc_lattice(problem.modes[0]);
  const std::vector<double> draws =
      random_numbers<double>(3 * divide_up(problem.points, std::ssize(lattice)), 3, -1, 1);
  return trace<Real>(problem, std::ssize(lattice), [&](std::int64_t disc) {
    const double tilt = std::acos(draws[3 * disc]);
    const double azimuth = pi * draws[3 * disc + 1];
    const double twist = pi * draws[3 * disc + 2];
    const Vector down{std::cos(tilt) * std::cos(azimuth), std::cos(tilt) * std::sin(azimuth),
                      -std::sin(tilt)};
    const Vector across{-std::sin(azimuth), std::cos(azimuth), 0};
    return [=, &lattice, cosine = std::cos(twist), sine = std::sin(twist)](std::int64_t sample) {
      const auto [row, column] = lattice[sample];
      Vector point{};
      for (int axis = 0; axis < max_dimensions; ++axis) {
        point[axis] = (row * cosine - column * sine) * down[axis] +
                      (row * sine + column * cosine) * across[axis];
      }
      return point;
    };
  });
}

/// The lengths of 2016 baselines are even in their logarithm, over a factor of 300. Each turns
/// through a third of an ellipse, and the channels span a quarter of the highest frequency.
template <typename Real>
std::vector<Real> tracks(const Problem& problem, std::int64_t channels) {
  constexpr std::int64_t baselines = 2016;
  const std::vector<double> draws = random_numbers<double>(2 * baselines, 4, 0, 1);
  const std::int64_t times = divide_up(problem.points, channels * baselines);
  return trace<Real>(problem, channels, [&](std::int64_t row) {
    const double length = pi * std::pow(300, -draws[row % baselines]);
    const double angle =
        2 * pi * (draws[baselines + row % baselines] + ratio(row / baselines, 3 * times));
    return [=, u = length * std::cos(angle),
            v = 0.8 * length * std::sin(angle)](std::int64_t channel) {
      const double frequency = 0.75 + 0.25 * ratio(channel, channels);
      return Vector{v * frequency, u * frequency, 0};
    };
  });
}

}  // namespace

std::int64_t disc_points(std::int64_t diameter) { return std::ssize(disc_lattice(diameter)); }

template <typename Real>
std::vector<Real> make_points(const Problem& problem) {
  const std::int64_t count = problem.sets * problem.points * std::ssize(problem.modes);
  const std::int64_t samples = problem.readout > 0 ? problem.readout : 2 * problem.modes[0];
  switch (problem.pattern) {
    case Pattern::radial:
      return spokes<Real>(problem, samples);
    case Pattern::stars:
      return stars<Real>(problem, samples);
    case Pattern::spiral:
      return spiral<Real>(problem, samples);
    case Pattern::discs:
      return discs<Real>(problem);
    case Pattern::tracks:
      return tracks<Real>(problem, samples);
    case Pattern::one_cell:
      return random_numbers<Real>(count, 1, 1,
                                  1 + pi / 2 * ratio(1, std::ranges::max(problem.modes)));
    case Pattern::light_curve: {
      std::vector<Real> times = random_numbers<Real>(count, 1, 0, 2 * pi / 5);
      std::ranges::sort(times);
      return times;
    }
    case Pattern::random:
      break;
  }
  return random_numbers<Real>(count, 1, -pi, pi);
}

template std::vector<float> make_points(const Problem&);
template std::vector<double> make_points(const Problem&);

}  // namespace nufft::bench
