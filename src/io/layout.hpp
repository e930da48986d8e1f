#pragma once

// Finds the coordinate, batch and complex axes of datasets as people store them. Where the shapes
// allow no reading or several, an InputError says so and names the key that settles it.

#include <optional>
#include <string_view>
#include <vector>

#include "io/files.hpp"

namespace nufft::io {

/// What the config says about axes. Positions are those before `transpose`, negative from the end.
struct Layout {
  std::optional<int> coordinate_axis{};
  std::optional<int> complex_axis{};
  std::optional<std::vector<int>> batch_axes{};
  std::vector<DatasetPath> transpose{};
  bool points_per_item = false;
};

/// One dataset; or one per coordinate; or the real and the imaginary part.
using Datasets = std::vector<DatasetPath>;

struct Coordinates {
  ArrayPointer array{};  ///< [sets, M, d]
  Shape point_shape{};   ///< The axes that make up M, without those of length 1; never empty.
  Shape stored_shape{};  ///< The same with those of length 1.
  bool coordinates_first = false;
};

/// Every way to read `datasets` as points of `dimensions` coordinates, or of 1 to 3 for 0; at
/// least one. `key`, such as "input.points", is for messages.
std::vector<Coordinates> coordinate_readings(const Datasets& datasets, int dimensions,
                                             const Layout& layout, std::string_view key);
[[noreturn]] void throw_ambiguous_coordinates(const DatasetPath& path, std::string_view key);
/// The only such way.
Coordinates open_coordinates(const Datasets& datasets, int dimensions, const Layout& layout,
                             std::string_view key);

/// The axes that each item of a batch must have, in order, apart from those of length 1.
struct ItemShape {
  Shape shape{};
  std::string origin{};  ///< For messages: such as "the points of scan.h5:/coords".
  /// Where the last axes fit, look no further. Otherwise a second fit is an ambiguity.
  bool prefer_last = false;
  /// Without batch axes a real array's last axis of 2 can only be complex.
  bool allow_batch = true;
  bool must_be_real = false;
};

struct Batch {
  ArrayPointer array{};  ///< [items, product of the item's shape]
  Shape batch_shape{};   ///< The axes that make up the items; empty for a single one.
  ArrayPointer items{};  ///< The same numbers as [items, item's shape...].
};

/// Follows the layout's `batch_axes`, `complex_axis` and `transpose`.
Batch open_batch(const Datasets& datasets, const ItemShape& item, const Layout& layout,
                 std::string_view key);
/// The `batch_shape` of each reading that `open_batch` would choose from.
std::vector<Shape> batch_shapes(const Datasets& datasets, const ItemShape& item,
                                const Layout& layout, std::string_view key);

/// A real dataset with one axis longer than 1 at most, as [length].
ArrayPointer open_vector(const DatasetPath& path, const Layout& layout, std::string_view key);
/// A dataset as it is, or reversed where the layout says so.
ArrayPointer open_oriented(const DatasetPath& path, const Layout& layout);

}  // namespace nufft::io
