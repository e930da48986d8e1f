#pragma once

// What finding coordinate axes and finding batch axes share.

#include "io/layout.hpp"
#include "io/views.hpp"

namespace nufft::io {

/// A dataset after `input.transpose`, which remembers the shape that `nufft info` shows.
struct Oriented {
  Oriented(const DatasetPath& path, const Layout& layout);

  /// The axis at `position` of the shown shape. Throws an InputError about `key` without one.
  [[nodiscard]] int axis_at(int position, std::string_view key) const;
  [[nodiscard]] int position_of(int axis) const {
    return reversed ? array->rank() - 1 - axis : axis;
  }
  /// Such as "scan.h5:/data [20, 16740]".
  [[nodiscard]] std::string description() const;

  ArrayPointer array;
  bool reversed = false;
};

/// Real datasets whose shapes differ in axes of length 1 at most, along a new last axis.
ArrayPointer stack_real(const Datasets& datasets, const Layout& layout, std::string_view key);

bool same_dataset(const DatasetPath& first, const DatasetPath& second);
void require_real(const Array& array, std::string_view key);

Axes all_axes_but(int rank, std::optional<int> excluded);
/// Those of `axes` that are not of length 1.
Axes long_axes(const Shape& shape, const Axes& axes);
Shape lengths_of(const Shape& shape, const Axes& axes);
Shape without_ones(Shape shape);

}  // namespace nufft::io
