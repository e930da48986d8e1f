#include "fields/sar/scenario.hpp"

#include <cmath>
#include <numbers>

namespace nufft::testing {

Scenario::Scenario(const Settings& settings)
    : reference_range(settings.pulses, settings.range),
      z(settings.centre[2]),
      values(random_complex<float>(settings.pulses * settings.tones, 5)) {
  const auto axis = [&](double middle, std::int64_t count) {
    return ImageAxis{middle - settings.pixel * std::floor(count / 2.0), settings.pixel, count};
  };
  x = axis(settings.centre[0], settings.columns);
  y = axis(settings.centre[1], settings.rows);
  for (std::int64_t tone = 0; tone < settings.tones; ++tone) {
    frequencies.push_back(settings.carrier +
                          settings.bandwidth * ((tone + 0.5) / settings.tones - 0.5));
  }
  const double ground = settings.range * std::cos(settings.elevation);
  for (std::int64_t pulse = 0; pulse < settings.pulses; ++pulse) {
    const double angle = settings.azimuth + settings.arc * ((pulse + 0.5) / settings.pulses - 0.5);
    positions.insert(positions.end(),
                     {settings.centre[0] + ground * std::cos(angle),
                      settings.centre[1] + ground * std::sin(angle),
                      settings.centre[2] + settings.range * std::sin(settings.elevation)});
  }
}

Aperture Scenario::aperture() const {
  return {pulse_frequencies.empty() ? std::span(frequencies) : std::span<const double>(),
          positions,
          receiver_positions,
          reference_range,
          range_correction,
          phase_correction};
}

Scene Scenario::scene() const {
  if (!pixels.empty()) return {.pixels = pixels};
  return {.x = x, .y = y, .z = heights.empty() ? z : 0, .heights = heights};
}

std::int64_t Scenario::pixel_count() const {
  return pixels.empty() ? x.count * y.count : std::ssize(pixels) / 3;
}

long double Scenario::phase(std::int64_t pulse, std::int64_t tone, std::int64_t pixel) const {
  using Long = long double;
  const auto distance = [&](const std::vector<double>& antennas) {
    const double* from = &antennas[3 * pulse];
    if (!pixels.empty()) {
      const double* to = &pixels[3 * pixel];
      return std::hypot(Long{to[0]} - from[0], Long{to[1]} - from[1], Long{to[2]} - from[2]);
    }
    const std::int64_t row = pixel / x.count;
    return std::hypot(Long{x.start} - from[0] + Long{x.step} * (pixel % x.count),
                      Long{y.start} - from[1] + Long{y.step} * row,
                      Long{heights.empty() ? z : heights[pixel]} - from[2]);
  };
  const auto optional = [&](const std::vector<double>& array) {
    return array.empty() ? 0 : array[pulse];
  };
  const Long range = (distance(positions) +
                      distance(receiver_positions.empty() ? positions : receiver_positions)) /
                         2 -
                     optional(reference_range) - optional(range_correction);
  const double hertz = pulse_frequencies.empty()
                           ? frequencies[tone]
                           : pulse_frequencies[pulse * frequencies.size() + tone];
  return 4 * std::numbers::pi_v<Long> * hertz * range / 299792458 + optional(phase_correction);
}

void Scenario::add_hills() {
  for (std::int64_t row = 0; row < y.count; ++row) {
    for (std::int64_t column = 0; column < x.count; ++column) {
      heights.push_back(z + 2 * std::sin(x.step * column / 5) * std::cos(y.step * row / 7));
    }
  }
}

void Scenario::list_grid() {
  for (std::int64_t row = 0; row < y.count; ++row) {
    for (std::int64_t column = 0; column < x.count; ++column) {
      const double east = x.step * column, north = y.step * row;
      const double up = heights.empty() ? 0 : heights[row * x.count + column] - z;
      pixels.insert(pixels.end(),
                    {x.start + 0.8 * east - 0.6 * up, y.start + north, z + 0.6 * east + 0.8 * up});
    }
  }
  pixel_columns = x.count;
}

void Scenario::vary_frequencies() {
  for (std::size_t pulse = 0; pulse < positions.size() / 3; ++pulse) {
    for (const double hertz : frequencies)
      pulse_frequencies.push_back(hertz * (1 + 0.01 * std::sin(0.1 * pulse)) + 3e6 * (pulse % 3));
  }
}

void Scenario::add_dwell() {
  const auto pulses = static_cast<std::int32_t>(positions.size() / 3);
  for (std::int64_t pixel = 0; pixel < pixel_count(); ++pixel) {
    const auto first = static_cast<std::int32_t>(pixel % x.count * pulses / x.count) - pulses / 6;
    dwell.insert(dwell.end(), {first, pixel % x.count == 0 ? first : first + pulses / 3});
  }
}

void Scenario::place_target(std::int64_t pixel, double target_phase) {
  const std::int64_t tones = std::ssize(frequencies);
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    values[index] = std::complex<float>(
        std::polar(1.0L, target_phase - phase(index / tones, index % tones, pixel)));
  }
}

std::complex<double> Scenario::definition(std::int64_t pixel) const {
  const std::int64_t tones = std::ssize(frequencies);
  std::complex<long double> sum;
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    if (!dwell.empty() &&
        (index / tones < dwell[2 * pixel] || index / tones >= dwell[2 * pixel + 1]))
      continue;
    sum += std::complex<long double>(values[index]) *
           std::polar(1.0L, phase(index / tones, index % tones, pixel));
  }
  return std::complex<double>(sum);
}

Exact Scenario::exact(BackprojectionOptions options) const {
  options.compute = {.backend = Backend::direct};
  return image<double>(options);
}

}  // namespace nufft::testing
