#include "core/text.hpp"

#include <fmt/format.h>

#include <locale>

namespace nufft {

std::string valid_utf8(std::string_view bytes, std::string_view prefix) {
  const auto& decoder =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::string text;
  while (!bytes.empty()) {
    std::mbstate_t state{};
    const auto* first = reinterpret_cast<const char8_t*>(bytes.data());
    const std::size_t valid = decoder.length(state, first, first + bytes.size(), bytes.size());
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) break;
    text += fmt::format("{}{:02x}", prefix, static_cast<unsigned char>(bytes[valid]));
    bytes.remove_prefix(valid + 1);
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_control = (code < ' ' && letter != '\n') || code == 0x7f;
    result += is_control ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result;
}

}  // namespace nufft
