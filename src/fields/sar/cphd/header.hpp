// The start of a CPHD file (NGA.STND.0068): a line with its version, and then lines "KEY := VALUE"
// that say where its blocks are.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nufft::sar::cphd {

inline constexpr std::int64_t most_header_bytes = 1 << 16;
inline constexpr std::int64_t most_xml_bytes = 1 << 24;

struct FileBlock {
  std::int64_t offset = 0, size = 0;
};

struct Header {
  std::string version;
  FileBlock xml, parameters, signal;
};

/// From the first `most_header_bytes` of a file, or all of a shorter one. The blocks then lie
/// within the file, after the header and apart. Throws an InputError that starts with `name`.
Header parse_header(std::string_view start, std::int64_t file_bytes, std::string_view name);

}  // namespace nufft::sar::cphd
