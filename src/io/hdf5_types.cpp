// HDF5's types as numbers. Members of compounds match by name, and a read that matches none
// reports success, so the type to read with is always built from the file's own names.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "io/hdf5_dataset.hpp"

namespace nufft::io {
namespace {

constexpr const char* reading_type = "cannot read the type of a dataset";

constexpr std::array<std::string_view, 2> part_names[] = {
    {"r", "i"}, {"re", "im"}, {"real", "imag"}, {"real", "imaginary"}, {"i", "q"}};

std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

/// The member that is the real part, where the two have a complex number's names.
std::optional<unsigned> real_member(const std::vector<std::string>& names) {
  if (names.size() != 2) return std::nullopt;
  for (const auto& [real, imaginary] : part_names) {
    for (const unsigned member : {0U, 1U}) {
      if (lower_case(names[member]) == real && lower_case(names[1 - member]) == imaginary) {
        return member;
      }
    }
  }
  return std::nullopt;
}

/// An integer or floating type's kind, size and order. Booleans are stored as enumerations.
std::optional<Encoding> scalar_encoding(hid_t type) {
  const H5T_class_t type_class = H5Tget_class(type);
  if (type_class == H5T_ENUM) return scalar_encoding(Hdf5Handle(H5Tget_super(type), reading_type));
  if (type_class != H5T_INTEGER && type_class != H5T_FLOAT) return std::nullopt;
  Encoding encoding{.part_bytes = static_cast<int>(H5Tget_size(type)),
                    .big_endian = H5Tget_order(type) == H5T_ORDER_BE};
  if (type_class == H5T_INTEGER) {
    encoding.kind = H5Tget_sign(type) == H5T_SGN_NONE ? NumberKind::unsigned_integer
                                                      : NumberKind::signed_integer;
  }
  return encoding;
}

/// Whether the encoding says all there is to say: no unused bits, and IEEE's fields.
bool is_standard(hid_t type, const Encoding& encoding) {
  const std::size_t bits = 8 * static_cast<std::size_t>(encoding.part_bytes);
  if (!encoding.is_supported() || H5Tget_precision(type) != bits) return false;
  if (encoding.kind != NumberKind::floating) return true;
  std::size_t sign = 0;
  std::size_t exponent = 0;
  std::size_t exponent_bits = 0;
  std::size_t mantissa = 0;
  std::size_t mantissa_bits = 0;
  H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits);
  const std::size_t ieee_exponent_bits = bits == 16 ? 5 : bits == 32 ? 8 : 11;
  return H5Tget_order(type) != H5T_ORDER_VAX && exponent_bits == ieee_exponent_bits &&
         mantissa == 0 && mantissa_bits == bits - 1 - exponent_bits &&
         H5Tget_ebias(type) == (std::size_t{1} << (exponent_bits - 1)) - 1;
}

Hdf5Handle copy_of(hid_t type) { return {H5Tcopy(type), reading_type}; }

hid_t native_type(bool is_double) { return is_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT; }

std::optional<NumberType> complex_type(hid_t type) {
  const std::vector<std::string> names = member_names(type);
  const std::optional<unsigned> real = real_member(names);
  if (!real) return std::nullopt;
  const Hdf5Handle first(H5Tget_member_type(type, *real), reading_type);
  const Hdf5Handle second(H5Tget_member_type(type, 1 - *real), reading_type);
  std::optional<Encoding> encoding = scalar_encoding(first);
  const std::optional<Encoding> other = scalar_encoding(second);
  if (!encoding || !other) return std::nullopt;
  encoding->is_complex = true;
  if (is_standard(first, *encoding) && H5Tequal(first, second) > 0 &&
      H5Tget_member_offset(type, *real) == 0 &&
      static_cast<std::int64_t>(H5Tget_size(type)) == encoding->bytes()) {
    return NumberType{copy_of(type), *encoding, true};
  }

  const Element element{.is_double = !encoding->fits_single() || !other->fits_single(),
                        .is_complex = true};
  Hdf5Handle pair(H5Tcreate(H5T_COMPOUND, element.bytes()), reading_type);
  const hid_t part = native_type(element.is_double);
  hdf5_check(H5Tinsert(pair, names[*real].c_str(), 0, part), reading_type);
  hdf5_check(H5Tinsert(pair, names[1 - *real].c_str(), element.bytes() / 2, part), reading_type);
  return NumberType{std::move(pair), Encoding::of(element), false};
}

std::optional<NumberType> array_type(hid_t type) {
  std::optional<NumberType> numbers = number_type(Hdf5Handle(H5Tget_super(type), reading_type));
  if (!numbers) return std::nullopt;
  std::vector<hsize_t> lengths(hdf5_check(H5Tget_array_ndims(type), reading_type));
  hdf5_check(H5Tget_array_dims2(type, lengths.data()), reading_type);
  numbers->memory = {H5Tarray_create2(numbers->memory, lengths.size(), lengths.data()),
                     reading_type};
  numbers->element_shape.insert(numbers->element_shape.begin(), lengths.begin(), lengths.end());
  return numbers;
}

}  // namespace

std::vector<std::string> member_names(hid_t type) {
  std::vector<std::string> names;
  if (H5Tget_class(type) != H5T_COMPOUND) return names;
  for (int member = 0; member < H5Tget_nmembers(type); ++member) {
    char* name = H5Tget_member_name(type, member);
    names.emplace_back(name == nullptr ? "" : name);
    H5free_memory(name);
  }
  return names;
}

std::optional<NumberType> number_type(hid_t type) {
  if (H5Tget_class(type) == H5T_COMPOUND) return complex_type(type);
  if (H5Tget_class(type) == H5T_ARRAY) return array_type(type);
  const std::optional<Encoding> encoding = scalar_encoding(type);
  if (!encoding) return std::nullopt;
  if (is_standard(type, *encoding)) return NumberType{copy_of(type), *encoding, true};
  const Element element{.is_double = !encoding->fits_single()};
  return NumberType{copy_of(native_type(element.is_double)), Encoding::of(element), false,
                    encoding->part_bytes > 8};
}

std::optional<NumberType> column_type(hid_t type, const std::string& name) {
  const int member = H5Tget_member_index(type, name.c_str());
  if (member < 0) return std::nullopt;
  std::optional<NumberType> column =
      number_type(Hdf5Handle(H5Tget_member_type(type, member), reading_type));
  if (!column) return std::nullopt;
  Hdf5Handle alone(H5Tcreate(H5T_COMPOUND, H5Tget_size(column->memory)), reading_type);
  hdf5_check(H5Tinsert(alone, name.c_str(), 0, column->memory), reading_type);
  column->memory = std::move(alone);
  column->as_stored = false;
  return column;
}

std::string type_name(hid_t type) {
  if (const std::optional<Encoding> encoding = scalar_encoding(type)) return encoding->name();
  switch (H5Tget_class(type)) {
    case H5T_COMPOUND: {
      const std::string members = fmt::format("{{{}}}", fmt::join(member_names(type), ", "));
      if (!complex_type(type)) return "compound " + members;
      return fmt::format("complex {} {}",
                         type_name(Hdf5Handle(H5Tget_member_type(type, 0), reading_type)), members);
    }
    case H5T_STRING:
      return "text";
    case H5T_REFERENCE:
      return "references";
    case H5T_VLEN:
      return "variable-length lists";
    case H5T_ARRAY:
      return "array of " + type_name(Hdf5Handle(H5Tget_super(type), reading_type));
    default:
      return "opaque bytes";
  }
}

}  // namespace nufft::io
