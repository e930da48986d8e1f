#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/array.hpp"

namespace nufft::job {

/// The index of the first element that is NaN or infinite.
std::optional<std::int64_t> find_non_finite(const void* numbers, io::Element element,
                                            std::int64_t count);

/// Reads a block into `out`. Throws an InputError with the array's name and the place of a number
/// that is not finite, told by one word per axis, such as {"item", "point"}.
void read_finite(const io::Array& array, const io::Block& block, io::Element element, void* out,
                 std::initializer_list<std::string_view> axis_names);

/// Throws the InputError for an item whose result is not finite, though its input was.
[[noreturn]] void refuse_overflow(std::int64_t item, io::Element element);

}  // namespace nufft::job
