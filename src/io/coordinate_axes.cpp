// Which axis of the points runs over their coordinates.

#include <fmt/format.h>

#include <algorithm>

#include "io/axes.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

/// `axis` is empty for points of one coordinate that have no axis for it.
Coordinates arrange(const ArrayPointer& array, std::optional<int> axis, bool per_item,
                    std::string_view key) {
  const Shape& shape = array->shape();
  Axes points = all_axes_but(array->rank(), axis);
  Axes sets;
  if (per_item) {
    if (points.size() < 2) {
      throw InputError(fmt::format("with input.points_per_item, {} must be [B, M, d], but {} is {}",
                                   key, array->name(), format_shape(shape)));
    }
    sets = {points.front()};
    std::erase(points, sets.front());
  }
  Coordinates coordinates{.array = rearranged(array, {sets, points, axis ? Axes{*axis} : Axes{}}),
                          .point_shape = without_ones(lengths_of(shape, points)),
                          .stored_shape = lengths_of(shape, points),
                          .coordinates_first = axis && !points.empty() && *axis < points.back()};
  if (coordinates.point_shape.empty()) coordinates.point_shape = {1};
  return coordinates;
}

/// Why `key` needs the number of coordinates that it does.
std::string_view source_of_dimensions(std::string_view key) {
  if (key == "input.points") return "one for each axis of transform.modes";
  return key == "input.targets" ? "those of input.points" : "x, y and z";
}

[[noreturn]] void throw_wrong_dimensions(std::string_view key, const std::string& what,
                                         std::int64_t found, int dimensions) {
  throw InputError(fmt::format(
      "{}, {}, has {} coordinates for each point, but {}", key, what, found,
      dimensions == 0 ? "a transform has 1 to 3 dimensions"
                      : fmt::format("the job has {} ({})", dimensions, source_of_dimensions(key))));
}

bool allowed(std::int64_t coordinates, int dimensions) {
  return dimensions == 0 ? coordinates >= 1 && coordinates <= max_dimensions
                         : coordinates == dimensions;
}

/// The last and the first long axis, where they have a fitting length; else any between them.
Axes fitting_axes(const Shape& shape, int dimensions, bool per_item) {
  const Axes axes = long_axes(shape, all_axes_but(static_cast<int>(shape.size()), std::nullopt));
  Axes ends;
  Axes between;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (!allowed(shape[*axis], dimensions)) continue;
    if (per_item && *axis == axes.back()) return {*axis};
    (*axis == axes.front() || *axis == axes.back() ? ends : between).push_back(*axis);
  }
  return ends.empty() && dimensions != 0 ? between : ends;
}

std::vector<Coordinates> readings_of_real(const Oriented& source, int dimensions,
                                          const Layout& layout, std::string_view key) {
  const Shape& shape = source.array->shape();
  const bool per_item = layout.points_per_item;
  if (layout.coordinate_axis) {
    const int axis = source.axis_at(*layout.coordinate_axis, "input.coordinate_axis");
    if (!allowed(shape[axis], dimensions)) {
      throw_wrong_dimensions(key,
                             fmt::format("{} with input.coordinate_axis = {}", source.description(),
                                         *layout.coordinate_axis),
                             shape[axis], dimensions);
    }
    return {arrange(source.array, axis, per_item, key)};
  }

  const bool has_point_axes = std::ssize(shape) > (per_item ? 2 : 1);
  if (dimensions == 1 && has_point_axes && without_ones(shape) == shape &&
      (shape.back() == 2 || shape.back() == 3)) {
    throw_wrong_dimensions(key, source.description(), shape.back(), dimensions);
  }
  std::vector<Coordinates> readings;
  if (dimensions > 1 || (dimensions == 0 && has_point_axes)) {
    for (const int axis : fitting_axes(shape, dimensions, per_item)) {
      readings.push_back(arrange(source.array, axis, per_item, key));
    }
  }
  if (dimensions <= 1) readings.push_back(arrange(source.array, std::nullopt, per_item, key));
  if (readings.empty()) {
    throw InputError(
        fmt::format("{0}, {1}, has no axis of length {2} for the job's {2} coordinates ({3}); "
                    "store it as [M, {2}], or list one dataset for each axis{4}",
                    key, source.description(), dimensions, source_of_dimensions(key),
                    key == "input.points" && dimensions == 2 && std::ranges::count(shape, 3) > 0
                        ? ", or if the third coordinate is 0 give the modes a third size of 1"
                        : ""));
  }
  return readings;
}

}  // namespace

std::vector<Coordinates> coordinate_readings(const Datasets& datasets, int dimensions,
                                             const Layout& layout, std::string_view key) {
  if (datasets.empty()) throw InputError(fmt::format("{} is missing", key));
  ArrayPointer columns;
  if (datasets.size() > 1) {
    columns = stack_real(datasets, layout, key);
  } else if (const Oriented source(datasets.front(), layout); source.array->is_complex()) {
    columns = parts_of_complex(source.array);
  } else {
    return readings_of_real(source, dimensions, layout, key);
  }
  if (!allowed(columns->shape().back(), dimensions)) {
    throw_wrong_dimensions(key, columns->name(), columns->shape().back(), dimensions);
  }
  return {arrange(columns, columns->rank() - 1, layout.points_per_item, key)};
}

void throw_ambiguous_coordinates(const DatasetPath& path, std::string_view key) {
  const ArrayPointer array = open_array(path);
  throw InputError(
      fmt::format("{}, {} {}, is ambiguous: more than one axis could hold the coordinates; set "
                  "input.coordinate_axis to -1 for the last or 0 for the first",
                  key, array->name(), format_shape(array->shape())));
}

Coordinates open_coordinates(const Datasets& datasets, int dimensions, const Layout& layout,
                             std::string_view key) {
  std::vector<Coordinates> readings = coordinate_readings(datasets, dimensions, layout, key);
  if (readings.size() > 1) throw_ambiguous_coordinates(datasets.front(), key);
  return std::move(readings.front());
}

}  // namespace nufft::io
