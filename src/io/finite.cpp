#include "io/finite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>

#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

template <typename Real>
std::optional<std::int64_t> find_in(const Real* numbers, std::int64_t count) {
  constexpr std::int64_t run = 4096;
  constexpr int lanes = 16;
  for (std::int64_t first = 0; first < count; first += run) {
    const std::int64_t end = std::min(first + run, count);
    if (end - first == run) {
      // Zero times a finite number is zero, and times any other is NaN.
      Real sums[lanes] = {};
      for (const Real* row = numbers + first; row < numbers + end; row += lanes) {
#pragma omp simd
        for (int lane = 0; lane < lanes; ++lane) sums[lane] += row[lane] * 0;
      }
      if (std::ranges::count(sums, Real{0}) == lanes) continue;
    }
    for (std::int64_t index = first; index < end; ++index) {
      if (!std::isfinite(numbers[index])) return index;
    }
  }
  return std::nullopt;
}

/// Doubles that are all far below the range of floats would be read as zeros, or lose their digits.
void refuse_underflow(const Array& array, const Block& block, std::span<const float> parts) {
  constexpr float smallest_safe = 1e-33F;
  if (std::ranges::any_of(parts, [](float part) { return std::fabs(part) >= smallest_safe; }))
    return;
  std::vector<std::complex<double>> stored(block.size());
  array.read(block.start, block.count, std::span(stored));
  if (std::ranges::count(stored, 0.0) == block.size()) return;
  throw InputError(
      fmt::format("{} holds numbers that are all below {:g}, which is too small for single "
                  "precision; set transform.precision = \"double\"",
                  array.name(), smallest_safe));
}

}  // namespace

std::optional<std::int64_t> find_non_finite(const void* numbers, Element element,
                                            std::int64_t count) {
  const int parts = element.is_complex ? 2 : 1;
  const auto found = element.is_double ? find_in(static_cast<const double*>(numbers), count * parts)
                                       : find_in(static_cast<const float*>(numbers), count * parts);
  return found ? std::optional(*found / parts) : std::nullopt;
}

void read_finite(const Array& array, const Block& block, Element element, void* out,
                 std::initializer_list<std::string_view> axis_names,
                 const std::function<void()>& clear_left_out) {
  const auto bytes = static_cast<std::size_t>(block.size() * element.bytes());
  array.read(block, element, {static_cast<std::byte*>(out), bytes});
  auto offset = find_non_finite(out, element, block.size());
  if (offset && clear_left_out) {
    clear_left_out();
    offset = find_non_finite(out, element, block.size());
  }
  if (!offset) {
    // A part of an item may be negligible beside the rest.
    const bool whole_items = block.count.back() == array.shape().back();
    if (whole_items && !element.is_double && !array.fits_single()) {
      refuse_underflow(array, block, {static_cast<const float*>(out), bytes / sizeof(float)});
    }
    return;
  }

  Shape index = block.start;
  for (int axis = array.rank() - 1; axis >= 0; --axis) {
    index[axis] += *offset % block.count[axis];
    *offset /= block.count[axis];
  }
  std::vector<std::string> places;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] == 1 && array.size() > 1) continue;
    places.push_back(fmt::format("{} {}", axis_names.begin()[axis], index[axis]));
  }
  std::complex<double> stored;
  array.read(index, Shape(index.size(), 1), std::span(&stored, 1));
  const bool overflowed = std::isfinite(stored.real()) && std::isfinite(stored.imag());
  throw InputError(fmt::format(
      "{} holds {} at {}, which is {}", array.name(),
      array.is_complex() ? fmt::format("({}, {})", stored.real(), stored.imag())
                         : fmt::format("{}", stored.real()),
      fmt::join(places, ", "),
      overflowed ? "too large for single precision; set transform.precision = \"double\""
                 : "not finite; correct or remove it"));
}

void refuse_overflow(std::int64_t item, Element element) {
  throw InputError(fmt::format("the result of item {} overflows {}", item,
                               element.is_double
                                   ? "double precision; scale the values down"
                                   : "single precision; set transform.precision = \"double\""));
}

}  // namespace nufft::io
