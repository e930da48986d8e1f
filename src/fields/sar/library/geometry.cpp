#include "fields/sar/library/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/sizes.hpp"
#include "fields/sar/library/taper.hpp"

namespace nufft::sar {
namespace {

/// Later pulses share this `Pulse::index`, which only dwell times look at.
constexpr std::int64_t last_index = Dwell{}.end - max_block_pulses;

Vector3 vector_at(std::span<const double> triples, std::int64_t index) {
  return {triples[3 * index], triples[3 * index + 1], triples[3 * index + 2]};
}

double number_at(std::span<const double> numbers, std::int64_t index) {
  return numbers.empty() ? 0 : numbers[index];
}

DoubleDouble along(const ImageAxis& axis, std::int64_t index) {
  return add({axis.start, 0}, exact_product(axis.step, static_cast<double>(index)));
}

void require_length(std::span<const double> array, std::string_view name, std::int64_t length,
                    std::string_view reason) {
  if (array.empty() || std::ssize(array) == length) return;
  throw InputError(
      fmt::format("{} has {} numbers, but needs {}: {}", name, array.size(), length, reason));
}

void require_triples(std::span<const double> array, std::string_view name) {
  if (array.size() % 3 == 0) return;
  throw InputError(fmt::format("{} has {} numbers; it must be [count, 3]", name, array.size()));
}

/// Refers a pulse with a track to the centre of the scene.
void centre_on(Pulse& pulse, const Vector3& centre) {
  const auto seen_from_centre = [&](const Vector3& position) {
    return Antenna{position - centre, length(position - centre)};
  };
  pulse.antennas[0] = seen_from_centre(pulse.track.transmitter);
  pulse.antennas[1] = seen_from_centre(pulse.track.receiver);
  pulse.centre_delay = echo_delay(pulse.track, {{centre.x, 0}, {centre.y, 0}, {centre.z, 0}});
}

}  // namespace

Track AperturePart::track(std::int64_t index) const {
  const bool bistatic = !aperture.receiver_positions.empty();
  return {vector_at(aperture.positions, index),
          vector_at(bistatic ? aperture.receiver_positions : aperture.positions, index),
          exact_sum(number_at(aperture.reference_range, index),
                    number_at(aperture.range_correction, index))};
}

std::optional<Fault> AperturePart::find_fault(std::int64_t index) const {
  const struct {
    std::string ArrayNames::* name;
    std::span<const double> numbers;
    int per_pulse;
  } arrays[] = {{&ArrayNames::positions, aperture.positions, 3},
                {&ArrayNames::receiver_positions, aperture.receiver_positions, 3},
                {&ArrayNames::reference_range, aperture.reference_range, 1},
                {&ArrayNames::range_correction, aperture.range_correction, 1},
                {&ArrayNames::phase_correction, aperture.phase_correction, 1}};
  for (const auto& array : arrays) {
    for (int part = 0; part < array.per_pulse; ++part) {
      const double value = number_at(array.numbers, index * array.per_pulse + part);
      if (!is_valid_length(value)) return Fault{array.name, value};
    }
  }
  return std::nullopt;
}

ExactPoint ScenePart::point(std::int64_t index) const {
  constexpr ExactPoint not_valid{{std::numeric_limits<double>::quiet_NaN(), 0}, {}, {}};
  const Dwell pulses = dwell.empty() ? Dwell{} : dwell[index];
  if (!scene.pixels.empty()) {
    const Vector3 pixel = vector_at(scene.pixels, index);
    if (!is_valid_position(pixel)) return not_valid;
    return {{pixel.x, 0}, {pixel.y, 0}, {pixel.z, 0}, pulses};
  }
  const double height = scene.heights.empty() ? scene.z : scene.heights[index];
  if (!is_valid_length(height)) return not_valid;
  return {along(scene.x, (first + index) % scene.x.count),
          along(scene.y, (first + index) / scene.x.count),
          {height, 0},
          pulses};
}

void validate_grid(const Scene& scene) {
  for (const auto& [name, axis] : {std::pair('x', scene.x), std::pair('y', scene.y)}) {
    if (axis.count < 1) {
      throw InputError(
          fmt::format("the image's {}.count is {}; it must be 1 or more", name, axis.count));
    }
    const double last = along(axis, axis.count - 1).high;
    if (!is_valid_length(axis.start) || !is_valid_length(axis.step) || !is_valid_length(last)) {
      throw InputError(fmt::format("the image's {} starts at {} and steps by {} to {}; {}", name,
                                   axis.start, axis.step, last, what_is_valid));
    }
    if (axis.step == 0 && axis.count > 1) {
      throw InputError(
          fmt::format("the image's {}.step is 0; give the pixel size in metres", name));
    }
  }
  if (!is_valid_length(scene.z)) {
    throw InputError(fmt::format("the image's z is {}; {}", scene.z, what_is_valid));
  }
  checked_product({scene.x.count, scene.y.count, 16}, "the image");
}

ScenePart whole_scene(const Scene& scene) {
  if (!scene.pixels.empty()) {
    require_triples(scene.pixels, "pixels");
    if (scene.x.count != 0 || scene.y.count != 0 || scene.z != 0 || !scene.heights.empty()) {
      throw InputError("pixels stands in place of x, y, z and heights; give one or the other");
    }
    return {scene, 0, std::ssize(scene.pixels) / 3};
  }
  validate_grid(scene);
  if (scene.z != 0 && !scene.heights.empty()) {
    throw InputError("heights stands in place of z; give one or the other");
  }
  const std::int64_t count = scene.x.count * scene.y.count;
  require_length(scene.heights, "heights", count, "one for each pixel");
  return {scene, 0, count};
}

AperturePart whole_aperture(const Aperture& aperture) {
  require_triples(aperture.positions, "positions");
  const std::int64_t pulses = std::ssize(aperture.positions) / 3;
  require_length(aperture.receiver_positions, "receiver_positions", 3 * pulses, "3 for each pulse");
  require_length(aperture.reference_range, "reference_range", pulses, "one for each pulse");
  require_length(aperture.range_correction, "range_correction", pulses, "one for each pulse");
  require_length(aperture.phase_correction, "phase_correction", pulses, "one for each pulse");
  return {aperture, 0, pulses};
}

std::vector<Pulse> make_pulses(const AperturePart& part, const Vector3& centre,
                               const BackprojectionOptions& options) {
  std::vector<Pulse> pulses(part.count());
  for (std::int64_t index = 0; index < part.count(); ++index) {
    Pulse& pulse = pulses[index];
    pulse.index = static_cast<std::int32_t>(std::min<std::int64_t>(part.first + index, last_index));
    if (part.find_fault(index)) {
      pulse.antennas[0] = pulse.antennas[1] = {{0, 0, 1e40}, 1e40};
      continue;
    }
    pulse.track = part.track(index);
    centre_on(pulse, centre);
    pulse.turns =
        fractional_turns(number_at(part.aperture.phase_correction, index), cycles_per_radian);
    pulse.amplitude =
        options.scale * taper_weight(options.taper[0], part.first + index, part.total);
  }
  return pulses;
}

}  // namespace nufft::sar
