#include "sar/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace nufft::sar {
namespace {

/// Each component is -1, 0 or 1.
Vector3 direction(int index) {
  const auto digit = [&](int place) {
    const int value = index / place % 3;
    return value - 1.0;
  };
  return {digit(9), digit(3), digit(1)};
}

[[noreturn]] void refuse_pixel(const ScenePart& part, std::int64_t index, const ArrayNames& names) {
  const Scene& scene = part.scene;
  const std::int64_t pixel = part.first + index;
  const std::string problem =
      scene.pixels.empty()
          ? fmt::format("{} holds {} at [{}, {}], pixel {}", names.heights, scene.heights[index],
                        pixel / scene.x.count, pixel % scene.x.count, pixel)
          : fmt::format("{} holds ({}) for pixel {}", names.pixels,
                        fmt::join(scene.pixels.subspan(3 * index, 3), ", "), pixel);
  throw InputError(
      fmt::format("{}; {}. Set {} to leave such pixels at 0", problem, what_is_valid, names.skip));
}

}  // namespace

Survey::Survey(bool skip_invalid, ArrayNames names)
    : skip_invalid_(skip_invalid), names_(std::move(names)) {}

void Survey::include(const Vector3& pixel) {
  for (int index = 0; index < 27; ++index) {
    const Vector3 towards = direction(index);
    const double extent = towards.x * pixel.x + towards.y * pixel.y + towards.z * pixel.z;
    if (has_pixels_ && extent <= extents_[index]) continue;
    extents_[index] = extent;
    outermost_[index] = pixel;
  }
  has_pixels_ = true;
}

void Survey::add_pixels(const ScenePart& part) {
  const Scene& scene = part.scene;
  const bool is_list = !scene.pixels.empty();
  pixels += part.count;
  coordinates_per_pixel = is_list ? 3 : scene.heights.empty() ? 0 : 1;
  step_x = is_list || scene.x.count == 1 ? 0 : scene.x.step;
  step_y = is_list || scene.y.count == 1 ? 0 : scene.y.step;
  const auto include_pixel = [&](std::int64_t index) {
    const ExactPoint point = part.point(index);
    if (!std::isnan(point.x.high)) return include({point.x.high, point.y.high, point.z.high});
    ++skipped_pixels;
    if (!skip_invalid_) refuse_pixel(part, index, names_);
  };
  if (coordinates_per_pixel == 0) {
    for (const std::int64_t row_start : {std::int64_t{0}, part.count - scene.x.count}) {
      include_pixel(row_start);
      include_pixel(row_start + scene.x.count - 1);
    }
  } else {
    for (std::int64_t index = 0; index < part.count; ++index) include_pixel(index);
  }
}

// Directions 22, 16 and 14 are +x, +y and +z, and 26 less each is its opposite.
Vector3 Survey::centre() const {
  return {(extents_[22] - extents_[4]) / 2, (extents_[16] - extents_[10]) / 2,
          (extents_[14] - extents_[12]) / 2};
}

Vector3 Survey::half_box() const {
  return {(extents_[22] + extents_[4]) / 2, (extents_[16] + extents_[10]) / 2,
          (extents_[14] + extents_[12]) / 2};
}

void Survey::include_antenna(const Vector3& position) {
  const Vector3 half = half_box();
  const Vector3 signed_offset = position - centre();
  const Vector3 offset{std::fabs(signed_offset.x), std::fabs(signed_offset.y),
                       std::fabs(signed_offset.z)};
  const Vector3 outside = offset - half;
  const double least =
      length({std::max(outside.x, 0.0), std::max(outside.y, 0.0), std::max(outside.z, 0.0)});
  const Vector3 longest{offset.x + half.x, offset.y + half.y, offset.z + half.z};
  reach = std::max({reach, length(longest) - length(offset), length(offset) - least});
  nearest = std::min(nearest, least);
  const auto slope = [&](double run) { return run < least ? run / least : 1; };
  slope_x = std::max(slope_x, slope(longest.x));
  slope_y = std::max(slope_y, slope(longest.y));
  level_slope = std::max(level_slope, slope(std::hypot(longest.x, longest.y)));
}

void Survey::include_ranges(const Track& track) {
  const double reference = track.reference_range.high;
  // A reference that lies at the antenna, or is a mere correction, starts the interval.
  const bool from_antenna = std::fabs(reference) < length(track.transmitter - centre()) / 100;
  for (const Vector3& pixel : outermost_) {
    const double range = (length(pixel - track.transmitter) + length(pixel - track.receiver)) / 2;
    farthest_from_reference =
        std::max(farthest_from_reference, std::fabs(range - reference) / (from_antenna ? 2 : 1));
  }
}

void Survey::add_pulses(const AperturePart& part) {
  pulses += part.count();
  bistatic = !part.aperture.receiver_positions.empty();
  for (std::int64_t pulse = 0; pulse < part.count(); ++pulse) {
    if (const std::optional<Fault> fault = part.find_fault(pulse)) {
      if (!skip_invalid_) {
        throw InputError(fmt::format(
            "{} holds {} for pulse {}; {}. Set {} to leave such pulses out", names_.*fault->array,
            fault->value, part.first + pulse, what_is_valid, names_.skip));
      }
      ++skipped_pulses;
      reach = std::max(reach, half_box().z);  // `make_pulses` puts it far overhead.
      continue;
    }
    const Track track = part.track(pulse);
    include_antenna(track.transmitter);
    if (bistatic) include_antenna(track.receiver);
    if (has_pixels_) include_ranges(track);
  }
}

}  // namespace nufft::sar
