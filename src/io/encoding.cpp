#include "io/encoding.hpp"

#include <algorithm>
#include <bit>

#include "io/blocks.hpp"

namespace nufft::io {
namespace {

constexpr bool host_is_big_endian = std::endian::native == std::endian::big;

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    // Moved into a float's fields, the number is too small by the difference of the exponents'
    // biases, 2^112; that holds for subnormal ones too.
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
    if ((bits & 0x7c00U) == 0x7c00U) return std::bit_cast<float>(sign | magnitude | 0x7f800000U);
    return std::bit_cast<float>(sign | magnitude) * 0x1p112F;
  }
  explicit operator double() const { return static_cast<float>(*this); }
};

template <typename Stored, typename Real>
void convert(const std::byte* stored, std::int64_t count, Real* out) {
  const auto* numbers = reinterpret_cast<const Stored*>(stored);
#pragma omp simd
  for (std::int64_t index = 0; index < count; ++index) {
    out[index] = static_cast<Real>(numbers[index]);
  }
}

template <typename Real>
void decode(const Encoding& encoding, const std::byte* stored, std::int64_t count, Real* out) {
  using Converter = void (*)(const std::byte*, std::int64_t, Real*);
  // By kind, then by the logarithm of the size.
  constexpr Converter converters[3][4] = {
      {convert<std::int8_t>, convert<std::int16_t>, convert<std::int32_t>, convert<std::int64_t>},
      {convert<std::uint8_t>, convert<std::uint16_t>, convert<std::uint32_t>,
       convert<std::uint64_t>},
      {nullptr, convert<Half>, convert<float>, convert<double>}};
  const int size = std::countr_zero(static_cast<unsigned>(encoding.part_bytes));
  converters[static_cast<int>(encoding.kind)][size](stored, count, out);
}

template <typename Word, typename Swap>
void swap_words(std::byte* stored, std::int64_t count, Swap swap) {
  auto* words = reinterpret_cast<Word*>(stored);
  std::transform(words, words + count, words, swap);
}

void swap_bytes(std::byte* stored, std::int64_t count, int bytes) {
  if (bytes == 2)
    swap_words<std::uint16_t>(stored, count, [](auto x) { return __builtin_bswap16(x); });
  if (bytes == 4)
    swap_words<std::uint32_t>(stored, count, [](auto x) { return __builtin_bswap32(x); });
  if (bytes == 8)
    swap_words<std::uint64_t>(stored, count, [](auto x) { return __builtin_bswap64(x); });
}

ArrayInfo with_encoding(ArrayInfo info, const Encoding& encoding) {
  info.is_complex = encoding.is_complex;
  info.fits_single = encoding.fits_single();
  if (encoding.kind != NumberKind::floating && encoding.part_bytes == 8) info.exact_up_to = 0x1p53;
  return info;
}

}  // namespace

Encoding Encoding::of(Element element) {
  return {.part_bytes = element.is_double ? 8 : 4,
          .big_endian = host_is_big_endian,
          .is_complex = element.is_complex};
}

bool Encoding::is_supported() const {
  return part_bytes == 2 || part_bytes == 4 || part_bytes == 8 ||
         (part_bytes == 1 && kind != NumberKind::floating);
}

std::string Encoding::name() const {
  constexpr const char* kinds[] = {"int", "uint", "float"};
  return std::string(is_complex ? "complex " : "") + kinds[static_cast<int>(kind)] +
         std::to_string(8 * part_bytes) + (big_endian && part_bytes > 1 ? ", big-endian" : "");
}

EncodedArray::EncodedArray(ArrayInfo info, const Encoding& encoding)
    : Array(with_encoding(std::move(info), encoding)), encoding_(encoding) {}

void EncodedArray::read_block(const Block& block, Element element, std::byte* out) const {
  if (encoding_ == Encoding::of(element)) return read_stored(block, out);
  Scratch scratch;
  const auto produce = [&](const Block& slab, std::byte* place) {
    std::byte* stored = scratch.hold(slab.size() * encoding_.bytes());
    read_stored(slab, stored);
    const std::int64_t parts = slab.size() * (encoding_.is_complex ? 2 : 1);
    if (encoding_.big_endian != host_is_big_endian) swap_bytes(stored, parts, encoding_.part_bytes);
    if (element.is_double) {
      decode(encoding_, stored, parts, reinterpret_cast<double*>(place));
    } else {
      decode(encoding_, stored, parts, reinterpret_cast<float*>(place));
    }
  };
  fill_by_slabs(block, chunk(), element.bytes(), {out, dense_strides(block.count, element.bytes())},
                produce);
}

}  // namespace nufft::io
