// Near the centre of k-space, spokes crowd far more densely than a coarse image has pixels. So such
// an image fits them only if they lie where they were measured. The delays are those that leave the
// least residual, found by Gauss-Newton steps. It needs no opposed spokes, and serves 2D and 3D.

#include "fields/mri/library/gradient_delay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backend/direct_sum.hpp"
#include "core/noise.hpp"
#include "plan/planner.hpp"

namespace nufft::mri {
namespace {

constexpr std::int64_t image_modes = 16;
/// In cycles per field of view. Delayed samples must stay within that image's band.
constexpr double fitted_radius = 4;
constexpr std::int64_t least_spokes = 5;
constexpr std::int64_t most_delay_components = 4;

Frequency times(const Delays& delays, const Frequency& step) {
  Frequency product{};
  for (int row = 0; row < max_dimensions; ++row) {
    for (int column = 0; column < max_dimensions; ++column)
      product[row] += delays[row][column] * step[column];
  }
  return product;
}

/// The residuals of the fit, for any delays.
class Misfit {
 public:
  Misfit(Device& device, const Centre& centre, std::span<const Frequency> steps,
         const Options& options)
      : device_(&device),
        nominal_(&centre),
        steps_(steps),
        moved_(centre),
        weights_(centre.weights()) {
    centre.compress(most_delay_components, 1e-3, values_);
    const auto maps = coordinate_maps(options);
    for (std::size_t axis = 0; axis < options.modes.size(); ++axis)
      scales_[axis] = maps[axis].cycles_per_unit.high * static_cast<double>(options.modes[axis]);
  }

  Numbers operator()(const Delays& delays) {
    for (std::int64_t sample = 0; sample < moved_.size(); ++sample) {
      const Frequency shift = times(delays, steps_[sample]);
      for (int axis = 0; axis < max_dimensions; ++axis)
        moved_.frequencies[sample][axis] =
            nominal_->frequencies[sample][axis] + shift[axis] * scales_[axis];
    }
    const auto fitted = resample(*device_, moved_, values_, weights_, moved_.frequencies);
    Numbers residuals(fitted.size());
    for (std::size_t index = 0; index < fitted.size(); ++index)
      residuals[index] =
          (fitted[index] - values_[index]) * std::sqrt(weights_[index % weights_.size()]);
    return residuals;
  }

 private:
  Device* device_;
  const Centre* nominal_;
  std::span<const Frequency> steps_;
  Centre moved_;
  std::vector<float> weights_;
  std::vector<std::complex<float>> values_;
  Frequency scales_{};
};

double dot(const Numbers& left, const Numbers& right) {
  double sum = 0;
  for (std::size_t index = 0; index < left.size(); ++index)
    sum += (std::conj(left[index]) * right[index]).real();
  return sum;
}

/// The real x that minimises norm(residuals + sum x[i] slopes[i]).
std::vector<double> least_squares_step(const std::vector<Numbers>& slopes,
                                       const Numbers& residuals) {
  const std::int64_t count = std::ssize(slopes);
  Matrix<double> normal(count, count);
  for (std::int64_t row = 0; row < count; ++row) {
    for (std::int64_t column = 0; column < count; ++column)
      normal[row][column] = dot(slopes[row], slopes[column]);
  }
  const Eigensystem system = find_eigensystem(normal);
  std::vector<double> step(count);
  for (std::int64_t index = 0; index < count; ++index) {
    if (system.values[index] <= 1e-5 * system.values.front()) break;
    double along = 0;
    for (std::int64_t row = 0; row < count; ++row)
      along -= system.vectors[index][row].real() * dot(slopes[row], residuals);
    for (std::int64_t row = 0; row < count; ++row)
      step[row] += system.vectors[index][row].real() * along / system.values[index];
  }
  return step;
}

using Element = std::pair<int, int>;

Delays changed(Delays delays, Element element, double change) {
  delays[element.second][element.first] = delays[element.first][element.second] += change;
  return delays;
}

class DelayEstimator {
 public:
  DelayEstimator(const Options& options, std::int64_t coils)
      : options_(options), centre_(options, coils, image_modes) {}

  /// `values` are [coils, points].
  void add_spoke(const Points& points, std::span<const std::complex<float>> values);
  [[nodiscard]] Delays estimate(Device& device) const;

 private:
  Options options_;
  Centre centre_;
  std::vector<Frequency> steps_;  ///< Of the spoke of each sample of the centre, in its own units.
  std::int64_t spokes_ = 0;
};

void DelayEstimator::add_spoke(const Points& points, std::span<const std::complex<float>> values) {
  const std::int64_t last = points.count - 1;
  Frequency step{};
  double length = 0;
  double stray = 0;
  for (int axis = 0; axis < points.dimensions && last > 1; ++axis) {
    const double start = coordinate_of(points, 0, axis);
    step[axis] = (coordinate_of(points, last, axis) - start) / static_cast<double>(last);
    length = std::hypot(length, step[axis]);
    for (std::int64_t sample = 0; sample < last; ++sample) {
      const double expected = start + step[axis] * static_cast<double>(sample);
      stray = std::max(stray, std::fabs(coordinate_of(points, sample, axis) - expected));
    }
  }
  if (!(stray < 0.1 * length)) {
    throw InputError(fmt::format(
        "gradient delays are estimated for radial scans, whose points are [spokes, samples, "
        "coordinates], but a run of {} points does not lie evenly along a line",
        points.count));
  }
  const std::int64_t before = centre_.size();
  const Frequencies frequencies(points, 0, options_);
  for (std::int64_t sample = 0; sample <= last; ++sample) {
    const Frequency at = frequencies[sample];
    if (std::hypot(at[0], at[1], at[2]) > fitted_radius) continue;
    const std::size_t kept = centre_.values.size();
    double energy = 0;
    for (std::int64_t coil = 0; coil < centre_.coils; ++coil)
      energy += std::abs(centre_.values.emplace_back(values[coil * points.count + sample]));
    if (!std::isfinite(energy)) {
      centre_.values.resize(kept);
      continue;
    }
    centre_.frequencies.push_back(at);
    steps_.push_back(step);
  }
  if (centre_.size() > before) ++spokes_;
}

Delays DelayEstimator::estimate(Device& device) const {
  if (spokes_ < least_spokes) {
    throw InputError(fmt::format(
        "gradient delays cannot be estimated, as {} spokes pass the centre of k-space and at "
        "least {} must",
        spokes_, least_spokes));
  }
  // No spoke of a stack of stars runs along the stack, so no delay shows there.
  const auto is_read = [&](int axis) {
    return std::ranges::any_of(steps_, [&](const Frequency& step) { return step[axis] != 0; });
  };
  std::vector<Element> elements;
  for (int row = 0; row < max_dimensions; ++row) {
    for (int column = 0; column <= row; ++column) {
      if (is_read(row) && is_read(column)) elements.emplace_back(row, column);
    }
  }
  constexpr int most_iterations = 12;
  constexpr double probe = 0.05;
  Misfit misfit(device, centre_, steps_, options_);
  Delays delays{};
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Numbers residuals = misfit(delays);
    std::vector<Numbers> slopes;
    for (const Element& element : elements) {
      Numbers& slope = slopes.emplace_back(misfit(changed(delays, element, probe)));
      for (std::size_t index = 0; index < slope.size(); ++index)
        slope[index] = (slope[index] - residuals[index]) / probe;
    }
    const std::vector<double> step = least_squares_step(slopes, residuals);
    double largest = 0;
    for (const double change : step) largest = std::max(largest, std::fabs(change));
    for (std::size_t index = 0; index < step.size(); ++index)
      delays = changed(delays, elements[index], step[index] / std::max(1.0, largest));
    if (largest < 2e-3) break;
  }
  return delays;
}

}  // namespace

Delays estimate_delays(Device& device, std::span<const SampleSource> sources, std::int64_t samples,
                       std::int64_t coils, const Options& options) {
  const int dimensions = static_cast<int>(options.modes.size());
  std::int64_t total = 0;
  for (const SampleSource& source : sources) total += source.count / samples;
  const double share = (dimensions < 3 ? 200.0 : 2000.0) / static_cast<double>(total);
  DelayEstimator estimator(options, coils);
  std::vector<double> coordinates(samples * dimensions), weights(samples, 1);
  std::vector<std::complex<float>> values(coils * samples);
  Noise noise(1);  // A fixed stride could fall in step with the order of the spokes.
  for (const SampleSource& source : sources) {
    for (std::int64_t first = 0; first < source.count; first += samples) {
      if (std::fabs(noise.real()) > share) continue;
      if (source.read_weights) source.read_weights(first, samples, weights.data());
      // Ramp weights are 0 at the very centre; more zeros mark a spoke that is left out.
      if (std::ranges::count(weights, 0.0) > 1) continue;
      source.read_points(first, samples, coordinates.data());
      source.read_values(first, samples, values.data());
      estimator.add_spoke(Points::interleaved(coordinates.data(), samples, dimensions), values);
    }
  }
  return estimator.estimate(device);
}

void apply_delays(const Delays& delays, std::int64_t samples, int dimensions,
                  std::span<double> coordinates) {
  const std::int64_t run = samples * dimensions;
  for (std::int64_t first = 0; first < std::ssize(coordinates); first += run) {
    const std::span<double> spoke = coordinates.subspan(first, run);
    Frequency step{};
    for (int axis = 0; axis < dimensions; ++axis)
      step[axis] =
          (spoke[run - dimensions + axis] - spoke[axis]) / static_cast<double>(samples - 1);
    const Frequency shift = times(delays, step);
    for (std::int64_t index = 0; index < run; ++index) spoke[index] += shift[index % dimensions];
  }
}

}  // namespace nufft::mri
