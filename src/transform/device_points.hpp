#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "backend/buffer.hpp"
#include "math/coordinates.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// Throws an InputError that names `array` for a view that can describe none.
void validate_layout(const Points& points, std::string_view array);
/// The same, and for points that do not go with the modes.
void validate_points(const Points& points, const Options& options);

/// Whether the device can read the coordinates where they lie.
bool can_address(const Device& device, const Points& points);

/// A copy of coordinates in a device's memory.
class DevicePoints {
 public:
  explicit DevicePoints(Device& device) : device_(&device), storage_(device) {}

  /// From host or device memory, which is free again on return.
  void assign(const Points& points);
  void clear();
  [[nodiscard]] const Points& view() const { return view_; }

 private:
  Device* device_;
  Buffer<std::byte> storage_;
  Points view_;
};

/// An InputError about one coordinate, which lets a caller that passed a piece of a larger array
/// name its place there.
class NUFFT_EXPORT CoordinateError : public InputError {
 public:
  CoordinateError(std::string_view array, std::int64_t point_index, int point_axis,
                  double coordinate);
  std::int64_t index;
  int axis;
  double value;
};

/// Throws a CoordinateError for the first coordinate that fails `is_usable`. The points are in
/// host memory or the device's.
void require_usable(Device& device, const Points& points,
                    const std::array<CoordinateMap, max_dimensions>& maps, std::string_view array);

}  // namespace nufft
