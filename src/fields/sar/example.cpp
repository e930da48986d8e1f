// Point targets under a spotlight radar.

#include "fields/sar/example.hpp"

#include <complex>
#include <numbers>
#include <vector>

#include "fields/sar/library/slant_range.hpp"
#include "io/hdf5_writer.hpp"

namespace nufft::sar {
namespace {

constexpr std::int64_t pulses = 256;
constexpr std::int64_t tones = 256;
constexpr double carrier_hertz = 9.6e9;
constexpr double bandwidth_hertz = 6e8;
constexpr double arc_radians = 0.0625;
constexpr double ground_range = 8660;
constexpr double altitude = 5000;

struct Target {
  Vector3 position;
  double amplitude;
  double phase;
};

/// The letter F, which no flip or turn leaves as it was, and a faint target beside it.
constexpr Target targets[] = {
    {{-5, -10, 0}, 1, 0}, {{-5, -5, 0}, 1, 0.5}, {{-5, 0, 0}, 1, 1},
    {{-5, 5, 0}, 1, 1.5}, {{-5, 10, 0}, 1, 2},   {{0, 10, 0}, 1, 2.5},
    {{5, 10, 0}, 1, 3},   {{0, 0, 0}, 2, 0},     {{10, -10, 0}, 0.1, -1},
};

}  // namespace

void write_phase_history(const std::filesystem::path& file) {
  std::vector<double> frequencies(tones);
  for (std::int64_t tone = 0; tone < tones; ++tone) {
    frequencies[tone] = carrier_hertz + bandwidth_hertz * ((tone + 0.5) / tones - 0.5);
  }
  std::vector<double> positions;
  std::vector<double> reference_ranges;
  std::vector<std::complex<float>> samples;
  for (std::int64_t pulse = 0; pulse < pulses; ++pulse) {
    const double azimuth = arc_radians * ((pulse + 0.5) / pulses - 0.5);
    const Vector3 antenna{ground_range * std::cos(azimuth), ground_range * std::sin(azimuth),
                          altitude};
    positions.insert(positions.end(), {antenna.x, antenna.y, antenna.z});
    reference_ranges.push_back(length(antenna));
    for (const double hertz : frequencies) {
      std::complex<double> echo;
      for (const Target& target : targets) {
        const double range = length(antenna - target.position) - reference_ranges.back();
        echo += std::polar(target.amplitude,
                           target.phase - 4 * std::numbers::pi * hertz * range / speed_of_light);
      }
      samples.emplace_back(echo);
    }
  }
  std::vector<double> truth;
  for (const auto& [position, amplitude, phase] : targets) {
    truth.insert(truth.end(), {position.x, position.y, position.z, amplitude, phase});
  }
  using io::NamedArray;
  io::write_data_file(file, {NamedArray::of("/fp", {pulses, tones}, samples),
                             NamedArray::of("/freq", {tones}, frequencies),
                             NamedArray::of("/pos", {pulses, 3}, positions),
                             NamedArray::of("/r0", {pulses}, reference_ranges),
                             NamedArray::of("/targets", {std::ssize(targets), 5}, truth)});
}

}  // namespace nufft::sar
