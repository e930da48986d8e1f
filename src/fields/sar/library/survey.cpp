#include "fields/sar/library/survey.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace nufft::sar {
namespace {

/// Towards the faces, edges and corners of a cube, one of each opposite pair. The axes come first.
constexpr Vector3 directions[Survey::direction_count] = {
    {1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0},  {1, -1, 0}, {1, 0, 1},  {1, 0, -1},
    {0, 1, 1}, {0, 1, -1}, {1, 1, 1}, {1, 1, -1}, {1, -1, 1}, {1, -1, -1}};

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

void Survey::include(const ScenePart& part, std::int64_t index, const Vector3& pixel) {
  if (!is_valid_position(pixel)) {
    if (!skip_invalid_) refuse_pixel(part, index, names_);
    ++skipped_pixels;
    return;
  }
#pragma GCC unroll 13
  for (int direction = 0; direction < direction_count; ++direction) {
    const Vector3& towards = directions[direction];
    const double extent = towards.x * pixel.x + towards.y * pixel.y + towards.z * pixel.z;
    if (!has_pixels_ || extent < lowest_[direction].extent) lowest_[direction] = {extent, pixel};
    if (!has_pixels_ || extent > highest_[direction].extent) highest_[direction] = {extent, pixel};
  }
  has_pixels_ = true;
}

void Survey::add_pixels(const ScenePart& part) {
  const Scene& scene = part.scene;
  pixels += part.count;
  if (!scene.pixels.empty()) {
    coordinates_per_pixel = 3;
    for (std::int64_t index = 0; index < part.count; ++index) {
      const double* listed = &scene.pixels[3 * index];
      include(part, index, {listed[0], listed[1], listed[2]});
    }
    return;
  }
  const bool flat = scene.heights.empty();
  const std::int64_t columns = scene.x.count;
  const std::int64_t rows = part.count / columns;
  const std::int64_t first_row = part.first / columns;
  coordinates_per_pixel = flat ? 0 : 1;
  step_x = columns == 1 ? 0 : scene.x.step;
  step_y = scene.y.count == 1 ? 0 : scene.y.step;
  // Of a plane, the corners are enough.
  const auto stride = [&](std::int64_t count) { return flat && count > 1 ? count - 1 : 1; };
  for (std::int64_t row = 0; row < rows; row += stride(rows)) {
    for (std::int64_t column = 0; column < columns; column += stride(columns)) {
      const std::int64_t index = row * columns + column;
      include(part, index,
              {scene.x.start + step_x * static_cast<double>(column),
               scene.y.start + step_y * static_cast<double>(first_row + row),
               flat ? scene.z : scene.heights[index]});
    }
  }
}

Vector3 Survey::centre() const {
  const auto middle = [&](int axis) { return (highest_[axis].extent + lowest_[axis].extent) / 2; };
  return {middle(0), middle(1), middle(2)};
}

Vector3 Survey::half_box() const {
  const auto half = [&](int axis) { return (highest_[axis].extent - lowest_[axis].extent) / 2; };
  return {half(0), half(1), half(2)};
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
  const auto distance = [](const Vector3& from, const Vector3& to) {
    const Vector3 path = to - from;
    return std::sqrt(path.x * path.x + path.y * path.y + path.z * path.z);
  };
  for (const auto* extremes : {&lowest_, &highest_}) {
    for (const auto& [extent, pixel] : *extremes) {
      const double range =
          (distance(track.transmitter, pixel) + distance(track.receiver, pixel)) / 2;
      farthest_from_reference =
          std::max(farthest_from_reference, std::fabs(range - reference) / (from_antenna ? 2 : 1));
    }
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
