// NumPy's .npy: a signature, a version, the length of a header, the header as a Python dictionary,
// and then the elements.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

#include "io/flat_arrays.hpp"
#include "io/formats.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

struct Header {
  std::string type{};
  Shape shape{};
  bool fortran_order = false;
  std::int64_t data_offset = 0;
};

[[noreturn]] void throw_damaged(const fs::path& file) {
  throw InputError(fmt::format("{} has a damaged or truncated .npy header", file.string()));
}

/// The text from the value of `key` to the header's end.
std::string_view value_of(std::string_view header, std::string_view key, const fs::path& file) {
  std::size_t at = header.rfind(key);
  if (at != std::string_view::npos) at = header.find_first_not_of("'\": ", at + key.size());
  if (at == std::string_view::npos) throw_damaged(file);
  return header.substr(at);
}

Shape parse_shape(std::string_view text, const fs::path& file) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) throw_damaged(file);
  Shape shape;
  // Python 2 wrote long integers with an L.
  for (std::size_t at = 1; (at = text.find_first_not_of(", L", at)) < end;) {
    std::int64_t length = 0;
    const auto [stop, error] = std::from_chars(text.data() + at, text.data() + end, length);
    if (error != std::errc() || length < 0) throw_damaged(file);
    shape.push_back(length);
    at = stop - text.data();
  }
  return shape;
}

Header read_header(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  stream.ignore(6);
  const int version = stream.get();
  if (version < 1 || version > 3) throw_damaged(file);
  const int length_bytes = version == 1 ? 2 : 4;
  stream.ignore(1);
  std::int64_t length = 0;
  for (int byte = 0; byte < length_bytes; ++byte) {
    length += std::int64_t{stream.get() & 0xff} << (8 * byte);
  }
  if (!stream || length > (1 << 20)) throw_damaged(file);
  std::string text(length, ' ');
  if (!stream.read(text.data(), length)) throw_damaged(file);
  // As for NumPy, it must be one dictionary with nothing but white space around it.
  constexpr const char* space = " \t\r\n";
  const std::size_t last = text.find_last_not_of(space);
  if (last == std::string::npos || text[last] != '}' ||
      text[text.find_first_not_of(space)] != '{' || text.find('\0') != std::string::npos) {
    throw_damaged(file);
  }

  const std::string_view order = value_of(text, "fortran_order", file);
  if (!order.starts_with("True") && !order.starts_with("False")) throw_damaged(file);
  const std::string_view type = value_of(text, "descr", file);
  return {.type = std::string(type.substr(
              0, type.starts_with('[') ? type.rfind(']') + 1 : type.find_first_of("'\""))),
          .shape = parse_shape(value_of(text, "shape", file), file),
          .fortran_order = order.starts_with("True"),
          .data_offset = 8 + length_bytes + length};
}

/// From such as "<c8": the byte order, the kind, and the bytes of an element.
std::optional<Encoding> parse_encoding(std::string_view type) {
  if (type.find_first_of("<>|=") != 0 || type.find_first_of("biufc") != 1) {
    return std::nullopt;
  }
  int bytes = 0;
  const char* end = type.data() + type.size();
  if (std::from_chars(type.data() + 2, end, bytes).ptr != end) return std::nullopt;
  Encoding encoding{.big_endian = type[0] == '>', .is_complex = type[1] == 'c'};
  encoding.part_bytes = encoding.is_complex ? bytes / 2 : bytes;
  if (type[1] == 'i') encoding.kind = NumberKind::signed_integer;
  if (type[1] == 'u' || type[1] == 'b') encoding.kind = NumberKind::unsigned_integer;
  return encoding.is_supported() ? std::optional(encoding) : std::nullopt;
}

ArrayPointer open_npy_array(const DatasetPath& path) {
  const fs::path& file = path.file;
  if (!path_components(path.dataset).empty()) {
    throw InputError(fmt::format("{} holds one array and no dataset {}; name the file alone",
                                 file.string(), path.dataset));
  }
  Header header = read_header(file);
  const std::optional<Encoding> encoding = parse_encoding(header.type);
  if (!encoding) {
    throw InputError(fmt::format(
        "{} has the type {}; save integers, or real or complex numbers up to double precision",
        file.string(), header.type));
  }
  if (header.fortran_order) std::ranges::reverse(header.shape);
  const ArrayPointer stored =
      array_in_file(file, header.data_offset,
                    {.name = file.string(), .shape = header.shape, .files = {file}}, *encoding);
  return header.fortran_order ? transposed(stored) : stored;
}

FileListing list_npy_file(const fs::path& file) {
  const Header header = read_header(file);
  const std::optional<Encoding> encoding = parse_encoding(header.type);
  ListedDataset listed{.shape = header.shape,
                       .type = encoding ? encoding->name() : header.type,
                       .storage = header.fortran_order ? "Fortran order" : ""};
  try {
    listed.is_complex = open_npy_array({file, ""})->is_complex();
  } catch (const Error& error) {
    listed.problem = error.what();
  }
  return {.format = "NumPy", .datasets = {listed}};
}

bool is_npy(const fs::path&, std::string_view start) { return start.starts_with("\x93NUMPY"); }

}  // namespace

const Format npy_format{
    .name = "NumPy .npy", .recognises = is_npy, .open = open_npy_array, .list = list_npy_file};

}  // namespace nufft::io
