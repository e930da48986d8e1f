#include "fields/mri/library/centre.hpp"

#include <algorithm>
#include <cmath>

#include "backend/direct_sum.hpp"
#include "fields/mri/library/coil_mixing.hpp"
#include "fields/mri/library/encoding.hpp"
#include "solve/conjugate_gradients.hpp"

namespace nufft::mri {
namespace {

Points points_at(std::span<const Frequency> frequencies, std::size_t dimensions) {
  Points points = Points::interleaved(frequencies.front().data(), std::ssize(frequencies),
                                      static_cast<int>(dimensions));
  points.stride = max_dimensions;
  return points;
}

std::int64_t most_per_cell(const Centre& centre) { return centre.modes.size() < 3 ? 16 : 6; }

/// A sample within a run of a source's.
struct Place {
  const SampleSource* source;
  std::int64_t first, count, index;
};

template <typename Visit>
void for_each_held(const Centre& centre, std::span<const SampleSource> sources,
                   const Options& options, Visit visit) {
  constexpr std::int64_t run = 1 << 14;
  const int dimensions = static_cast<int>(options.modes.size());
  std::vector<double> coordinates(run * dimensions), weights(run, 1);
  for (const SampleSource& source : sources) {
    for (std::int64_t first = 0; first < source.count; first += run) {
      const std::int64_t count = std::min(run, source.count - first);
      source.read_points(first, count, coordinates.data());
      if (source.read_weights) source.read_weights(first, count, weights.data());
      const Frequencies frequencies(Points::interleaved(coordinates.data(), count, dimensions), 0,
                                    options);
      for (std::int64_t index = 0; index < count; ++index) {
        const Frequency frequency = frequencies[index];
        if (weights[index] != 0 && centre.holds(frequency))
          visit(frequency, Place{&source, first, count, index});
      }
    }
  }
}

}  // namespace

Frequencies::Frequencies(const Points& points, std::int64_t set, const Options& options)
    : points_(points),
      first_(set * points.count),
      modes_(options.modes),
      maps_(coordinate_maps(options)) {}

Frequency Frequencies::operator[](std::int64_t point) const {
  Frequency frequency{};
  for (int axis = 0; axis < points_.dimensions; ++axis) {
    if (modes_[axis] == 1) continue;
    const double cycles = (coordinate_of(points_, first_ + point, axis) - maps_[axis].origin) *
                          maps_[axis].cycles_per_unit.high;
    frequency[axis] = (cycles - std::floor(cycles + 0.5)) * static_cast<double>(modes_[axis]);
  }
  return frequency;
}

Centre::Centre(const Options& options, std::int64_t coil_count, std::int64_t most_modes)
    : modes(options.modes), sign(options.sign), coils(coil_count), compute(options.compute) {
  for (std::int64_t& size : modes) size = std::min(size, most_modes);
}

bool Centre::holds(const Frequency& frequency) const {
  for (std::size_t axis = 0; axis < modes.size(); ++axis) {
    // The highest Cartesian line is half a step inside the period's end, and the lowest on it.
    const double half = static_cast<double>(modes[axis]) / 2;
    if (!(frequency[axis] > -half - 0.25 && frequency[axis] < half - 0.25)) return false;
  }
  return true;
}

Options Centre::transform_options(double tolerance) const {
  return {.modes = modes,
          .tolerance = tolerance,
          .sign = sign,
          .units = Units::cycles_per_fov,
          .compute = compute};
}

Points Centre::points() const { return points_at(frequencies, modes.size()); }

std::int64_t Centre::cell_of(const Frequency& frequency) const {
  std::int64_t cell = 0;
  for (std::size_t axis = 0; axis < modes.size(); ++axis)
    cell = cell * modes[axis] + (std::llround(frequency[axis]) + modes[axis]) % modes[axis];
  return cell;
}

std::vector<float> Centre::weights() const {
  std::vector<float> counts(checked_product(modes, "the centre"));
  for (const Frequency& frequency : frequencies) ++counts[cell_of(frequency)];
  std::vector<float> result;
  result.reserve(frequencies.size());
  for (const Frequency& frequency : frequencies) result.push_back(1 / counts[cell_of(frequency)]);
  return result;
}

Matrix<double> Centre::compress(std::int64_t count, double least_share,
                                std::vector<std::complex<float>>& components) const {
  float peak = 0;
  for (const std::complex<float> value : values)
    peak = std::max({peak, std::fabs(value.real()), std::fabs(value.imag())});
  if (peak == 0) throw InputError("the values at the centre of k-space are all zero");
  const std::vector<float> shares = weights();
  Matrix<float> weighted(coils, size());
  std::vector<std::complex<float>> by_coil(values.size());
  for (std::int64_t sample = 0; sample < size(); ++sample) {
    const float root = std::sqrt(shares[sample]);
    for (std::int64_t coil = 0; coil < coils; ++coil) {
      by_coil[coil * size() + sample] = values[sample * coils + coil] / peak;
      weighted[coil][sample] = by_coil[coil * size() + sample] * root;
    }
  }
  Matrix<double> covariance(coils, coils);
  std::ranges::copy(times_adjoint(weighted, weighted, 1).numbers, covariance.numbers.begin());
  const Eigensystem system = find_eigensystem(covariance);
  count = std::min<std::int64_t>(count, std::ranges::count_if(system.values, [&](double energy) {
                                   return energy >= least_share * system.values.front();
                                 }));
  Matrix<double> forward(count, coils), backward(coils, count);
  for (std::int64_t component = 0; component < count; ++component) {
    // An eigenvector's phase is free. This one does not depend on how it was found.
    const std::complex<double>* vector = system.vectors[component];
    const std::complex<double> largest = *std::ranges::max_element(
        vector, vector + coils, {}, [](std::complex<double> number) { return std::norm(number); });
    for (std::int64_t coil = 0; coil < coils; ++coil) {
      backward[coil][component] = vector[coil] * std::abs(largest) / largest;
      forward[component][coil] = std::conj(backward[coil][component]);
    }
  }
  components.resize(count * size());
  mix_coils(forward, by_coil.data(), size(), components.data());
  return backward;
}

std::int64_t most_gathered(const Centre& centre) {
  return most_per_cell(centre) * checked_product(centre.modes, "the centre");
}

void gather(Centre& centre, std::span<const SampleSource> sources, const Options& options) {
  Indices counts(checked_product(centre.modes, "the centre"));
  for_each_held(centre, sources, options, [&](const Frequency& frequency, const Place&) {
    ++counts[centre.cell_of(frequency)];
  });

  Indices credits(counts.size());
  std::vector<std::complex<float>> run;
  Place loaded{};
  for_each_held(centre, sources, options, [&](const Frequency& frequency, const Place& place) {
    const std::int64_t cell = centre.cell_of(frequency);
    credits[cell] += std::min(counts[cell], most_per_cell(centre));
    if (credits[cell] < counts[cell]) return;
    credits[cell] -= counts[cell];
    if (place.source != loaded.source || place.first != loaded.first) {
      run.resize(centre.coils * place.count);
      place.source->read_values(place.first, place.count, run.data());
      loaded = place;
    }
    const std::size_t kept = centre.values.size();
    double size = 0;
    for (std::int64_t coil = 0; coil < centre.coils; ++coil)
      size += std::norm(
          std::complex<double>(centre.values.emplace_back(run[coil * place.count + place.index])));
    if (std::isfinite(size)) return centre.frequencies.push_back(frequency);
    centre.values.resize(kept);
  });
}

std::vector<std::complex<float>> resample(Device& device, const Centre& centre,
                                          std::span<const std::complex<float>> values,
                                          std::span<const float> weights,
                                          std::span<const Frequency> targets) {
  Options options = centre.transform_options(1e-4);
  options.batch = std::ssize(values) / centre.size();
  const std::int64_t pixels = checked_product(centre.modes, "the centre");
  // With a weight of 1 in each cell, the normal operator's eigenvalues are about `pixels`.
  const SolverOptions solver{
      .iterations = 15, .residual = 0, .regularization = 1e-4 * static_cast<double>(pixels)};
  Encoding<float> encoding(device, options, solver);
  encoding.set_points(centre.points());
  encoding.set_weights(weights);
  const Buffer<std::complex<float>> measured(device, values);
  const Buffer<std::complex<float>> images(device, options.batch * pixels);
  ConjugateGradients(device, solver).solve(encoding, measured.data(), images.data(), options.batch);

  Transform<float> transform(device, options);
  transform.set_points(points_at(targets, centre.modes.size()));
  const Buffer<std::complex<float>> result(device, options.batch * std::ssize(targets));
  transform.type2(images.data(), result.data(), options.batch);
  return result.download();
}

}  // namespace nufft::mri
