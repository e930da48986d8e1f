#pragma once

#include <span>
#include <string_view>

namespace nufft::job {

/// Every key that some task reads.
std::span<const std::string_view> known_keys();

/// The known key that `word` is most likely a slip, or another library's name, for.
std::string_view nearest_key(std::string_view word);

}  // namespace nufft::job
