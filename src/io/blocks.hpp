#pragma once

// Cutting blocks into slabs, and moving them between layouts.

#include <functional>

#include "io/array.hpp"

namespace nufft::io {

/// Bytes from one index to the next on each axis, in C order.
Shape dense_strides(const Shape& count, std::int64_t element_bytes);

/// Bytes from the block's first element to the one at `index`.
std::int64_t offset_within(const Block& block, const Shape& index, const Shape& strides);

/// Covers `block` with slabs of at most `most` elements, or of one chunk, that cut no chunk.
void for_each_slab(const Block& block, const Shape& chunk, std::int64_t most,
                   const std::function<void(const Block&)>& visit);

template <typename Byte>
struct Strided {
  Byte* data;
  Shape strides;  ///< In bytes.
};

void copy_strided(const Strided<const std::byte>& from, const Strided<std::byte>& to,
                  const Shape& count, std::int64_t element_bytes);

/// Has `produce` write each slab of `block` in C order, and puts it in its place in `out`.
void fill_by_slabs(const Block& block, const Shape& chunk, std::int64_t element_bytes,
                   const Strided<std::byte>& out,
                   const std::function<void(const Block&, std::byte*)>& produce);

/// Reads a block into memory of any strides.
void read_strided(const Array& source, const Block& block, Element element,
                  const Strided<std::byte>& out);

/// Bytes that are not cleared first, and that only grow.
class Scratch {
 public:
  std::byte* hold(std::int64_t bytes) {
    if (bytes > size_) {
      data_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      size_ = bytes;
    }
    return data_.get();
  }

 private:
  std::unique_ptr<std::byte[]> data_;
  std::int64_t size_ = 0;
};

}  // namespace nufft::io
