#pragma once

#include <string>
#include <string_view>

namespace nufft {

/// With each byte that is no part of UTF-8 written as `prefix` and two hexadecimal digits, such as
/// \xe9. A file's name may hold any bytes, but TOML, HTML and HDF5's attributes may not.
std::string valid_utf8(std::string_view bytes, std::string_view prefix = "\\x");

/// With control characters spelled out, so that names from files cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace nufft
