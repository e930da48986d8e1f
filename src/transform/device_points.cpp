#include "transform/device_points.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "backend/direct_sum.hpp"

namespace nufft {
namespace {

std::string describe_coordinate(std::string_view array, std::int64_t index, int axis,
                                double value) {
  return fmt::format(
      "{}: coordinate {} of point {} is {}; {}", array, axis, index, value,
      std::isfinite(value)
          ? "that is over 2^40 periods from the origin, so check the units or set origin"
          : "every coordinate must be finite");
}

}  // namespace

void validate_layout(const Points& points, std::string_view array) {
  if (points.dimensions < 1 || points.dimensions > max_dimensions) {
    throw InputError(
        fmt::format("{} have {} coordinates each; give 1, 2 or 3", array, points.dimensions));
  }
  if (points.count < 0 || points.sets < 1 || points.stride < 0) {
    throw InputError(fmt::format(
        "{} has count {}, sets {} and stride {}; none may be negative, and there must be a set",
        array, points.count, points.sets, points.stride));
  }
  checked_product({points.count, points.sets, points.stride, 16}, "the points");
  for (int axis = 0; axis < points.dimensions && points.count > 0; ++axis) {
    if (points.axes[axis] == nullptr) throw InputError(fmt::format("{} is a null pointer", array));
  }
}

void validate_points(const Points& points, const Options& options) {
  if (points.dimensions != std::ssize(options.modes)) {
    throw InputError(fmt::format("points have {} coordinates each, but modes {} has {} axes",
                                 points.dimensions, format_shape(options.modes),
                                 options.modes.size()));
  }
  validate_layout(points, "points");
}

bool can_address(const Device& device, const Points& points) {
  return points.count == 0 ||
         std::all_of(points.axes.begin(), points.axes.begin() + points.dimensions,
                     [&](const void* axis) { return device.can_address(axis); });
}

void DevicePoints::assign(const Points& points) {
  view_ = points;
  const std::int64_t total = points.count * points.sets;
  if (total == 0) return;
  const std::int64_t element = points.is_double ? 8 : 4;
  const std::int64_t axis_bytes = ((total - 1) * points.stride + 1) * element;
  const auto address = [&](int axis) { return reinterpret_cast<std::intptr_t>(points.axes[axis]); };

  int lowest = 0;
  int highest = 0;
  for (int axis = 1; axis < points.dimensions; ++axis) {
    if (address(axis) < address(lowest)) lowest = axis;
    if (address(axis) > address(highest)) highest = axis;
  }
  const std::int64_t spread = address(highest) - address(lowest);
  const bool interleaved = spread < points.stride * element;
  storage_.leave_to_graphs();
  storage_.resize(interleaved ? axis_bytes + spread : axis_bytes * points.dimensions);
  if (interleaved) device_->copy(storage_.data(), points.axes[lowest], storage_.bytes());
  for (int axis = 0; axis < points.dimensions; ++axis) {
    std::byte* place =
        storage_.data() + (interleaved ? address(axis) - address(lowest) : axis * axis_bytes);
    if (!interleaved) device_->copy(place, points.axes[axis], axis_bytes);
    view_.axes[axis] = place;
  }
  device_->wait();
}

void DevicePoints::clear() {
  storage_.clear();
  view_ = {};
}

CoordinateError::CoordinateError(std::string_view array, std::int64_t point_index, int point_axis,
                                 double coordinate)
    : InputError(describe_coordinate(array, point_index, point_axis, coordinate)),
      index(point_index),
      axis(point_axis),
      value(coordinate) {}

void require_usable(Device& device, const Points& points,
                    const std::array<CoordinateMap, max_dimensions>& maps, std::string_view array) {
  const std::int64_t total = points.count * points.sets;
  const std::int64_t element = points.is_double ? 8 : 4;
  const std::int64_t piece =
      std::max<std::int64_t>(1, (1 << 20) / std::max<std::int64_t>(points.stride, 1));
  std::array<std::vector<std::byte>, max_dimensions> copies;
  for (std::int64_t start = 0; start < total; start += piece) {
    const std::int64_t count = std::min(piece, total - start);
    Points visible = points;
    for (int axis = 0; axis < points.dimensions; ++axis) {
      visible.axes[axis] =
          static_cast<const std::byte*>(points.axes[axis]) + start * points.stride * element;
      if (!device.is_gpu() || !device.can_address(points.axes[axis])) continue;
      copies[axis].resize(((count - 1) * points.stride + 1) * element);
      device.copy(copies[axis].data(), visible.axes[axis], std::ssize(copies[axis]));
      device.wait();
      visible.axes[axis] = copies[axis].data();
    }
    for (std::int64_t index = 0; index < count; ++index) {
      for (int axis = 0; axis < points.dimensions; ++axis) {
        const double value = coordinate_of(visible, index, axis);
        if (!is_usable(value, maps[axis])) throw CoordinateError(array, start + index, axis, value);
      }
    }
  }
}

}  // namespace nufft
