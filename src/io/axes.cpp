#include "io/axes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nufft/errors.hpp"

namespace nufft::io {

Oriented::Oriented(const DatasetPath& path, const Layout& layout)
    : array(open_array(path)),
      reversed(std::ranges::any_of(layout.transpose, [&](const DatasetPath& listed) {
        return same_dataset(listed, path);
      })) {
  if (reversed) array = transposed(array);
}

int Oriented::axis_at(int position, std::string_view key) const {
  const int rank = array->rank();
  if (position < -rank || position >= rank) {
    throw InputError(
        fmt::format("{} names axis {}, which {} does not have", key, position, description()));
  }
  return position_of(position < 0 ? position + rank : position);
}

std::string Oriented::description() const {
  const Shape& shape = array->shape();
  if (!reversed) return fmt::format("{} {}", array->name(), format_shape(shape));
  return fmt::format("{} {} (transposed to {})", array->name(),
                     format_shape(Shape(shape.rbegin(), shape.rend())), format_shape(shape));
}

ArrayPointer stack_real(const Datasets& datasets, const Layout& layout, std::string_view key) {
  const Oriented first(datasets.front(), layout);
  const Shape& shape = first.array->shape();
  std::vector<ArrayPointer> parts;
  for (const DatasetPath& path : datasets) {
    const Oriented part(path, layout);
    require_real(*part.array, fmt::format("each dataset of {}", key));
    if (without_ones(part.array->shape()) != without_ones(shape)) {
      throw InputError(fmt::format("the datasets of {} differ in shape: {} and {}", key,
                                   first.description(), part.description()));
    }
    std::vector<Axes> groups;
    int next = 0;
    for (const std::int64_t length : shape) groups.push_back(length == 1 ? Axes{} : Axes{next++});
    parts.push_back(rearranged(squeezed(part.array), groups));
  }
  return stacked(parts);
}

bool same_dataset(const DatasetPath& first, const DatasetPath& second) {
  std::error_code ignored;
  return first.dataset == second.dataset &&
         (first.file == second.file ||
          std::filesystem::equivalent(first.file, second.file, ignored));
}

void require_real(const Array& array, std::string_view key) {
  if (array.is_complex()) {
    throw InputError(fmt::format("{} must be real, but {} is complex", key, array.name()));
  }
}

Axes all_axes_but(int rank, std::optional<int> excluded) {
  Axes axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != excluded) axes.push_back(axis);
  }
  return axes;
}

Axes long_axes(const Shape& shape, const Axes& axes) {
  Axes kept = axes;
  std::erase_if(kept, [&](int axis) { return shape[axis] == 1; });
  return kept;
}

Shape lengths_of(const Shape& shape, const Axes& axes) {
  Shape lengths;
  for (const int axis : axes) lengths.push_back(shape[axis]);
  return lengths;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

ArrayPointer open_oriented(const DatasetPath& path, const Layout& layout) {
  return Oriented(path, layout).array;
}

ArrayPointer open_vector(const DatasetPath& path, const Layout& layout, std::string_view key) {
  const Oriented source(path, layout);
  require_real(*source.array, key);
  if (without_ones(source.array->shape()).size() > 1) {
    throw InputError(fmt::format("{} must have one axis, but is {}", key, source.description()));
  }
  return rearranged(source.array, {all_axes_but(source.array->rank(), std::nullopt)});
}

}  // namespace nufft::io
