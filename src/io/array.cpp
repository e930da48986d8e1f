#include "io/array.hpp"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

/// Turns the real numbers at the front of `numbers` into complex ones, last first.
template <typename Real>
void add_imaginary_zeros(std::byte* numbers, std::int64_t count) {
  auto* parts = reinterpret_cast<Real*>(numbers);
  for (std::int64_t index = count - 1; index >= 0; --index) {
    parts[2 * index] = parts[index];
    parts[2 * index + 1] = 0;
  }
}

bool lies_within(const Block& block, const Shape& shape) {
  if (block.start.size() != shape.size() || block.count.size() != shape.size()) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t start = block.start[axis];
    const std::int64_t count = block.count[axis];
    if (start < 0 || count < 0 || count > shape[axis] - start) return false;
  }
  return true;
}

}  // namespace

Array::Array(ArrayInfo info) : info_(std::move(info)) {
  if (info_.chunk.empty()) info_.chunk.assign(info_.shape.size(), 1);
}

void Array::read(const Block& block, Element element, std::span<std::byte> out) const {
  if (!lies_within(block, shape()) || std::ssize(out) / element.bytes() < block.size()) {
    throw std::logic_error(fmt::format("cannot read {} from {} on of {} {} into {} bytes",
                                       format_shape(block.count), format_shape(block.start), name(),
                                       format_shape(shape()), out.size()));
  }
  if (is_complex() && !element.is_complex) {
    throw InputError(fmt::format("{} is complex, where real numbers are needed", name()));
  }
  if (block.size() == 0) return;
  read_block(block, {.is_double = element.is_double, .is_complex = is_complex()}, out.data());
  if (element.is_complex && !is_complex()) {
    (element.is_double ? add_imaginary_zeros<double> : add_imaginary_zeros<float>)(out.data(),
                                                                                   block.size());
  }
}

}  // namespace nufft::io
