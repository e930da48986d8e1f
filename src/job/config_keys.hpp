#pragma once

#include <span>
#include <string_view>

namespace nufft::job {

/// Every key that some task reads.
std::span<const std::string_view> known_keys();

/// The candidate that `word` is most likely a slip for.
std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace nufft::job
