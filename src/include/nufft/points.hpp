#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>

#include "nufft/errors.hpp"

namespace nufft {

template <typename T>
concept Precision = std::same_as<T, float> || std::same_as<T, double>;

/// A view of coordinates, in host or device memory. Their precision is free of the plan's.
struct Points {
  /// Coordinates stored as [sets, count, dimensions].
  template <Precision Coordinate>
  static Points interleaved(const Coordinate* data, std::int64_t count, int dimensions,
                            std::int64_t sets = 1) {
    Points points = describe<Coordinate>(count, dimensions, sets);
    points.stride = dimensions;
    for (int axis = 0; axis < dimensions && data != nullptr; ++axis) {
      points.axes[axis] = data + axis;
    }
    return points;
  }

  /// One array [sets, count] per axis.
  template <Precision Coordinate>
  static Points separate(std::initializer_list<const Coordinate*> arrays, std::int64_t count,
                         std::int64_t sets = 1) {
    Points points = describe<Coordinate>(count, static_cast<int>(arrays.size()), sets);
    int axis = 0;
    for (const Coordinate* array : arrays) points.axes[axis++] = array;
    return points;
  }

  std::array<const void*, 3> axes{};  ///< The first coordinate of each axis.
  std::int64_t stride = 1;            ///< Coordinates from one point to the next.
  std::int64_t count = 0;             ///< Points in each set.
  std::int64_t sets = 1;              ///< Independent transforms, each with points of its own.
  int dimensions = 0;
  bool is_double = true;

 private:
  template <Precision Coordinate>
  static Points describe(std::int64_t count, int dimensions, std::int64_t sets) {
    if (dimensions < 1 || dimensions > 3) throw InputError("points need 1 to 3 coordinates each");
    return {.count = count,
            .sets = sets,
            .dimensions = dimensions,
            .is_double = std::same_as<Coordinate, double>};
  }
};

}  // namespace nufft
