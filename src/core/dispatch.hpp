#pragma once

#include <stdexcept>
#include <type_traits>
#include <utility>

namespace nufft {

/// Calls `function` with `value`, which lies in [First, Last], as a std::integral_constant.
template <int First, int Last, typename Function>
decltype(auto) with_constant(int value, Function&& function) {
  if constexpr (First < Last) {
    if (value != First) {
      return with_constant<First + 1, Last>(value, std::forward<Function>(function));
    }
  } else if (value != First) {
    throw std::logic_error("no kernel was compiled for this size");
  }
  return function(std::integral_constant<int, First>{});
}

}  // namespace nufft
