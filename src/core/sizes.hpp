#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nufft/macros.hpp"

namespace nufft {

using Shape = std::vector<std::int64_t>;

inline constexpr int max_dimensions = 3;

/// The product of `sizes`. Throws a ResourceError that names `what` when it passes 2^62.
std::int64_t checked_product(std::span<const std::int64_t> sizes, std::string_view what);
inline std::int64_t checked_product(std::initializer_list<std::int64_t> sizes,
                                    std::string_view what) {
  return checked_product(std::span(sizes.begin(), sizes.size()), what);
}

template <typename Integer>
NUFFT_HOST_DEVICE constexpr Integer divide_up(Integer value, Integer divisor) {
  return (value + divisor - 1) / divisor;
}

template <typename Integer>
NUFFT_HOST_DEVICE constexpr Integer round_up(Integer value, Integer multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Such as "[20, 16740]".
std::string format_shape(std::span<const std::int64_t> shape);
/// Such as "1.5 GiB".
std::string format_bytes(double bytes);
/// Throws a ResourceError that names `what` and both figures where more is needed than available.
void require_memory(std::string_view what, double needed_bytes, double available_bytes);

/// For a positive number.
constexpr bool has_no_prime_above(std::int64_t number, int largest) {
  for (int factor = 2; factor <= largest; ++factor) {
    while (number % factor == 0) number /= factor;
  }
  return number == 1;
}

}  // namespace nufft
