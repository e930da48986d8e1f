#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "io/array.hpp"

namespace nufft::io {

/// The index of the first element that is NaN or infinite.
std::optional<std::int64_t> find_non_finite(const void* numbers, Element element,
                                            std::int64_t count);

/// Reads a block into `out`. Throws an InputError with the array's name and the place of a number
/// that is not finite, told by one word per axis, such as {"item", "point"}. Before that,
/// `clear_left_out` may overwrite the numbers in `out` that play no part.
void read_finite(const Array& array, const Block& block, Element element, void* out,
                 std::initializer_list<std::string_view> axis_names,
                 const std::function<void()>& clear_left_out = {});

/// Throws the InputError for an item whose result is not finite, though its input was.
[[noreturn]] void refuse_overflow(std::int64_t item, Element element);

}  // namespace nufft::io
