#include "fields/sar/cphd/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <vector>

#include "core/text.hpp"
#include "nufft/errors.hpp"

namespace nufft::sar::cphd {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trimmed(line);
}

class HeaderReader {
 public:
  HeaderReader(std::int64_t file_bytes, std::string_view name)
      : file_bytes_(file_bytes), name_(name) {}

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("{} {}", name_, problem));
  }

  void read_lines(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = take_line(text);
      const std::size_t middle = line.find(":=");
      if (middle == line.npos) {
        fail(fmt::format("has the header line \"{}\", which is not KEY := VALUE",
                         printable(valid_utf8(line.substr(0, 60)))));
      }
      const std::string_view key = trimmed(line.substr(0, middle));
      if (!values_.emplace(key, trimmed(line.substr(middle + 2))).second) {
        fail(fmt::format("has {} twice in its header", printable(valid_utf8(key.substr(0, 60)))));
      }
    }
  }

  [[nodiscard]] FileBlock block(std::string_view kind) const {
    const FileBlock found{number(fmt::format("{}_BLOCK_BYTE_OFFSET", kind)),
                          number(fmt::format("{}_BLOCK_SIZE", kind))};
    if (found.offset > file_bytes_ || found.size > file_bytes_ - found.offset) {
      fail(
          fmt::format("is cut short, or its header is wrong: its {} block of {} bytes starts at "
                      "byte {}, but the file has {}",
                      kind, found.size, found.offset, file_bytes_));
    }
    return found;
  }

 private:
  [[nodiscard]] std::int64_t number(const std::string& key) const {
    const auto found = values_.find(key);
    if (found == values_.end()) fail(fmt::format("has no {} in its header", key));
    const std::string_view text = found->second;
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end() || value < 0) {
      fail(fmt::format("has {} := {} in its header, which is no count of bytes", key,
                       printable(valid_utf8(text.substr(0, 60)))));
    }
    return value;
  }

  std::int64_t file_bytes_;
  std::string_view name_;
  std::map<std::string_view, std::string_view> values_;
};

}  // namespace

Header parse_header(std::string_view start, std::int64_t file_bytes, std::string_view name) {
  HeaderReader reader(file_bytes, name);
  std::string_view rest = start;
  const std::string_view first_line = take_line(rest);
  if (!first_line.starts_with("CPHD/")) reader.fail("is not a CPHD file");
  const std::string_view version = first_line.substr(5);
  if (version != "1.0" && version != "1.0.1" && version != "1.1.0") {
    reader.fail(fmt::format("is CPHD version {}; versions 1.0.1 and 1.1.0 can be read",
                            printable(valid_utf8(version.substr(0, 20)))));
  }
  const std::size_t end = rest.find('\f');
  if (end == rest.npos) {
    reader.fail(std::ssize(start) < most_header_bytes
                    ? "is cut short within its header"
                    : "has no end to its header in the first 64 KiB");
  }
  reader.read_lines(rest.substr(0, end));
  const Header header{std::string(version), reader.block("XML"), reader.block("PVP"),
                      reader.block("SIGNAL")};
  if (header.xml.size > most_xml_bytes)
    reader.fail(fmt::format("has {} bytes of XML; the most is 16 MiB", header.xml.size));

  std::vector<std::pair<std::string_view, FileBlock>> parts{
      {"header", {0, std::ssize(start) - std::ssize(rest) + static_cast<std::int64_t>(end) + 1}},
      {"XML block", header.xml},
      {"PVP block", header.parameters},
      {"SIGNAL block", header.signal}};
  std::ranges::stable_sort(parts, {}, [](const auto& part) { return part.second.offset; });
  for (std::size_t index = 1; index < parts.size(); ++index) {
    const auto& [before, block] = parts[index - 1];
    if (block.offset + block.size <= parts[index].second.offset) continue;
    reader.fail(fmt::format(
        "has a header that is wrong: its {} ends at byte {}, but its {} starts at byte {}", before,
        block.offset + block.size, parts[index].first, parts[index].second.offset));
  }
  return header;
}

}  // namespace nufft::sar::cphd
