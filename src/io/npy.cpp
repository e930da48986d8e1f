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
  const int length_bytes = stream.get() == 1 ? 2 : 4;
  stream.ignore(1);
  std::int64_t length = 0;
  for (int byte = 0; byte < length_bytes; ++byte) {
    length += std::int64_t{stream.get() & 0xff} << (8 * byte);
  }
  if (!stream || length > (1 << 20)) throw_damaged(file);
  std::string text(length, ' ');
  if (!stream.read(text.data(), length)) throw_damaged(file);

  const std::string_view type = value_of(text, "descr", file);
  return {.type = std::string(type.substr(
              0, type.starts_with('[') ? type.rfind(']') + 1 : type.find_first_of("'\""))),
          .shape = parse_shape(value_of(text, "shape", file), file),
          .fortran_order = value_of(text, "fortran_order", file).starts_with("True"),
          .data_offset = 8 + length_bytes + length};
}

/// From such as "<c8": the byte order, the kind, and the bytes of an element.
std::optional<Encoding> parse_encoding(std::string_view type) {
  if (type.size() < 3 || std::string_view("biufc").find(type[1]) == std::string_view::npos) {
    return std::nullopt;
  }
  int bytes = 0;
  std::from_chars(type.data() + 2, type.data() + type.size(), bytes);
  Encoding encoding{.big_endian = type[0] == '>', .is_complex = type[1] == 'c'};
  encoding.part_bytes = encoding.is_complex ? bytes / 2 : bytes;
  if (type[1] == 'i') encoding.kind = NumberKind::signed_integer;
  if (type[1] == 'u' || type[1] == 'b') encoding.kind = NumberKind::unsigned_integer;
  return encoding.is_supported() ? std::optional(encoding) : std::nullopt;
}

}  // namespace

ArrayPointer open_npy_array(const fs::path& file) {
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
    listed.is_complex = open_npy_array(file)->is_complex();
  } catch (const Error& error) {
    listed.problem = error.what();
  }
  return {.format = "NumPy", .datasets = {listed}};
}

}  // namespace nufft::io
