#pragma once

#include <span>
#include <string_view>

namespace nufft {

/// The one of `keys` that `word` is most likely a slip, or another library's name, for.
std::string_view nearest_key(std::string_view word, std::span<const std::string_view> keys);

}  // namespace nufft
