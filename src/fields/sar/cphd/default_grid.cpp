#include "fields/sar/cphd/default_grid.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace nufft::sar::cphd {
namespace {

constexpr double pixels_per_cycle = 1.25;
constexpr double most_pixels_along = 1 << 20;

/// Rounded to this many significant digits: down, or else to the nearest.
double rounded(double value, int digits, bool down) {
  const double scale = std::pow(10, digits - 1 - std::floor(std::log10(value)));
  return std::floor(value * scale + (down ? 0 : 0.5)) / scale;
}

/// The cycles per metre that the image's spectrum spans at a place, along the wider of two
/// directions.
double ground_bandwidth(const Collection& collection, const Vector3& place, const Vector3& along_x,
                        const Vector3& along_y) {
  const Dwell dwell = collection.dwell_at(place);
  Bounds spectrum;
  for (std::int32_t index = 0; index < std::ssize(collection.pulses()); ++index) {
    const PulseRecord& pulse = collection.pulses()[index];
    if (!pulse.is_used || !dwell.holds(index)) continue;
    const Vector3 out = pulse.transmitter - place, back = pulse.receiver - place;
    const Vector3 sight = out * (1 / length(out)) + back * (1 / length(back));
    for (const double sample : {pulse.first_sample - 0.5, pulse.end_sample - 0.5}) {
      const double cycles = (pulse.first_hertz + pulse.step_hertz * sample) / speed_of_light;
      spectrum.include(Vector3{dot(sight, along_x), dot(sight, along_y), 0} * cycles);
    }
  }
  return spectrum.is_empty() ? 0 : 2 * std::max(spectrum.half().x, spectrum.half().y);
}

Bounds outline(const Collection& collection, const GridCoordinates& coordinates) {
  const Channel& channel = collection.channel();
  constexpr int steps = 8;
  Bounds bounds;
  for (int row = 0; row <= steps; ++row) {
    for (int column = 0; column <= steps; ++column) {
      const MapPoint own{
          std::lerp(channel.area_lowest.x, channel.area_highest.x, column / double{steps}),
          std::lerp(channel.area_lowest.y, channel.area_highest.y, row / double{steps})};
      const MapPoint point =
          coordinates.coordinates_of(collection.metadata().surface.locate(own).position);
      bounds.include(Vector3{point.x, point.y, 0});
    }
  }
  return bounds;
}

}  // namespace

void cover_image_area(const Collection& collection, const GridCoordinates& coordinates,
                      double pixel_metres, GroundGrid& grid) {
  const auto refuse = [&](std::string_view problem) {
    throw InputError(fmt::format("{} {}; give image.x and image.y",
                                 collection.metadata().file.string(), problem));
  };
  const Bounds bounds = outline(collection, coordinates);
  const Vector3 middle = bounds.middle(), half = bounds.half();
  const auto ground = [&](double x, double y) {
    return coordinates.locate({middle.x + x, middle.y + y}).position;
  };
  const Vector3 per_x = (ground(half.x, 0) - ground(-half.x, 0)) * (0.5 / half.x);
  const Vector3 per_y = (ground(0, half.y) - ground(0, -half.y)) * (0.5 / half.y);
  if (!is_valid_length(length(per_x) + length(per_y)))
    refuse("has an ImageArea that is empty, or that image.crs does not reach");
  if (pixel_metres == 0) {
    const double bandwidth = ground_bandwidth(collection, ground(0, 0), per_x * (1 / length(per_x)),
                                              per_y * (1 / length(per_y)));
    if (!(bandwidth > 0)) refuse("has no pulse that saw the middle of its ImageArea");
    pixel_metres = rounded(1 / (pixels_per_cycle * bandwidth), 2, true);
  }
  // Pixels lie at whole multiples of their step, so that images of one place line up.
  const auto lay_out = [&](double lowest, double highest, double metres_per_unit) {
    // A projection's scale is near 1, and a step in its metres should stay a round number.
    const double step = std::fabs(metres_per_unit - 1) < 0.01
                            ? pixel_metres
                            : rounded(pixel_metres / metres_per_unit, 3, false);
    const double first = std::floor(lowest / step), count = std::ceil(highest / step) - first + 1;
    if (!(count <= most_pixels_along))
      refuse(fmt::format("has an ImageArea that is {:.3g} pixels of {} m across", count,
                         pixel_metres));
    return ImageAxis{first * step, step, static_cast<std::int64_t>(count)};
  };
  grid.x = lay_out(bounds.lowest.x, bounds.highest.x, length(per_x));
  const ImageAxis downward = lay_out(-bounds.highest.y, -bounds.lowest.y, length(per_y));
  grid.y = {-downward.start, -downward.step, downward.count};
  grid.within_area = [&collection, pixel_metres](const Vector3& position) {
    const MapPoint own = collection.metadata().surface.coordinates_of(position);
    const MapPoint lowest = collection.channel().area_lowest,
                   highest = collection.channel().area_highest;
    return MapPoint{
        (2 * own.x - lowest.x - highest.x) / (std::fabs(highest.x - lowest.x) + 2 * pixel_metres),
        (2 * own.y - lowest.y - highest.y) / (std::fabs(highest.y - lowest.y) + 2 * pixel_metres)};
  };
}

}  // namespace nufft::sar::cphd
