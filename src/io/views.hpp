#pragma once

// Views of arrays. None reads anything until it is read itself.

#include <span>
#include <vector>

#include "io/array.hpp"

namespace nufft::io {

using Axes = std::vector<int>;

/// Axis n of the view runs over the source's axes `groups[n]`, in C order; an empty group is a new
/// axis of length 1. Axes in no group are held at index 0.
ArrayPointer rearranged(ArrayPointer source, const std::vector<Axes>& groups);
/// With the axes in reverse order.
ArrayPointer transposed(const ArrayPointer& source);
/// Without the axes of length 1.
ArrayPointer squeezed(const ArrayPointer& source);

/// One after another along `axis`. Throws an InputError when their other axes differ.
ArrayPointer concatenated(std::vector<ArrayPointer> parts, int axis);
/// A source whose first axis has length 1, `count` times along that axis.
ArrayPointer repeated(ArrayPointer source, std::int64_t count);
/// Side by side along a new last axis.
ArrayPointer stacked(const std::vector<ArrayPointer>& parts);

/// Complex numbers from a real array whose last axis is (real part, imaginary part).
ArrayPointer complex_from_parts(ArrayPointer parts);
/// The reverse: a real array with a new last axis of 2.
ArrayPointer parts_of_complex(ArrayPointer source);

/// Numbers in memory, which must outlive the view.
ArrayPointer array_over(const void* numbers, Element element, const Shape& shape);
template <typename T>
ArrayPointer array_over(std::span<T> numbers, const Shape& shape) {
  return array_over(numbers.data(), Element::of<std::remove_const_t<T>>(), shape);
}

}  // namespace nufft::io
