#include "io/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

using Number = std::complex<double>;

ArrayPointer flattened(const ArrayPointer& array) {
  Axes axes(array->rank());
  std::iota(axes.begin(), axes.end(), 0);
  return rearranged(array, {axes});
}

bool same_number(Number left, Number right) {
  const auto same = [](double one, double other) {
    return one == other || (std::isnan(one) && std::isnan(other));
  };
  return same(left.real(), right.real()) && same(left.imag(), right.imag());
}

bool same_numbers(const ArrayPointer& left, const ArrayPointer& right) {
  if (left->shape() != right->shape()) return false;
  if (left->name() == right->name() && left->files() == right->files()) return true;
  constexpr std::int64_t slab = slab_bytes / Element::of<Number>().bytes();
  const auto read_slab = [](const ArrayPointer& array, std::int64_t start) {
    std::vector<Number> numbers(std::min(array->size() - start, std::int64_t{slab}));
    flattened(array)->read({start}, {std::ssize(numbers)}, std::span(numbers));
    return numbers;
  };
  for (std::int64_t start = 0; start < left->size(); start += slab) {
    if (!std::ranges::equal(read_slab(left, start), read_slab(right, start), same_number)) {
      return false;
    }
  }
  return true;
}

}  // namespace

void require_shared(const ArrayPointer& first, const ArrayPointer& other, std::string_view key) {
  if (!first || same_numbers(first, other)) return;
  throw InputError(
      fmt::format("{} differs from {}; joined files must share {}, so name one file's there, as "
                  "\"FILE:/dataset\", or run without input.join",
                  other->name(), first->name(), key));
}

}  // namespace nufft::io
