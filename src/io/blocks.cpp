#include "io/blocks.hpp"

#include <algorithm>
#include <cstring>

namespace nufft::io {
namespace {

bool is_dense(const Shape& count, const Shape& strides, std::int64_t element_bytes) {
  const Shape dense = dense_strides(count, element_bytes);
  for (std::size_t axis = 0; axis < count.size(); ++axis) {
    if (count[axis] > 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

/// The slab's extent on each axis: whole chunks, and as many as fit, the last axis first.
Shape slab_extent(const Block& block, const Shape& chunk, std::int64_t most) {
  Shape extent(block.count.size());
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    extent[axis] = std::min(chunk[axis], block.count[axis]);
  }
  for (std::size_t axis = extent.size(); axis-- > 0;) {
    const std::int64_t allowed = most / (checked_product(extent, "a slab") / extent[axis]);
    extent[axis] =
        std::min(block.count[axis], std::max<std::int64_t>(allowed / chunk[axis], 1) * chunk[axis]);
  }
  return extent;
}

struct Line {
  std::int64_t count;
  std::int64_t from_stride;
  std::int64_t to_stride;
};

template <int Bytes>
void copy_elements(const std::byte* from, std::byte* to, Line line) {
  for (std::int64_t index = 0; index < line.count; ++index) {
    std::memcpy(to + index * line.to_stride, from + index * line.from_stride, Bytes);
  }
}

void copy_line(const std::byte* from, std::byte* to, Line line, std::int64_t bytes) {
  if (line.from_stride == bytes && line.to_stride == bytes) {
    std::memcpy(to, from, line.count * bytes);
    return;
  }
  switch (bytes) {
    case 1:
      return copy_elements<1>(from, to, line);
    case 2:
      return copy_elements<2>(from, to, line);
    case 4:
      return copy_elements<4>(from, to, line);
    case 8:
      return copy_elements<8>(from, to, line);
    default:
      return copy_elements<16>(from, to, line);
  }
}

void copy_lines(const std::byte* from, std::byte* to, std::span<const Line> lines,
                std::int64_t bytes) {
  const Line& outer = lines.front();
  if (lines.size() == 1) return copy_line(from, to, outer, bytes);
  for (std::int64_t index = 0; index < outer.count; ++index) {
    copy_lines(from + index * outer.from_stride, to + index * outer.to_stride, lines.subspan(1),
               bytes);
  }
}

}  // namespace

Shape dense_strides(const Shape& count, std::int64_t element_bytes) {
  Shape strides(count.size());
  for (std::size_t axis = count.size(); axis-- > 0;) {
    strides[axis] = element_bytes;
    element_bytes *= count[axis];
  }
  return strides;
}

std::int64_t offset_within(const Block& block, const Shape& index, const Shape& strides) {
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    offset += (index[axis] - block.start[axis]) * strides[axis];
  }
  return offset;
}

void for_each_slab(const Block& block, const Shape& chunk, std::int64_t most,
                   const std::function<void(const Block&)>& visit) {
  if (block.size() == 0) return;
  const Shape extent = slab_extent(block, chunk, most);
  Block slab = block;
  const std::function<void(std::size_t)> walk = [&](std::size_t axis) {
    if (axis == extent.size()) return visit(slab);
    if (extent[axis] == block.count[axis]) return walk(axis + 1);
    const std::int64_t stop = block.start[axis] + block.count[axis];
    for (std::int64_t at = block.start[axis]; at < stop; at += slab.count[axis]) {
      slab.start[axis] = at;
      slab.count[axis] = std::min(stop - at, extent[axis] - at % chunk[axis]);
      walk(axis + 1);
    }
  };
  walk(0);
}

void copy_strided(const Strided<const std::byte>& from, const Strided<std::byte>& to,
                  const Shape& count, std::int64_t element_bytes) {
  std::vector<Line> lines{{1, element_bytes, element_bytes}};
  for (std::size_t axis = 0; axis < count.size(); ++axis) {
    if (count[axis] > 1) lines.push_back({count[axis], from.strides[axis], to.strides[axis]});
  }
  // The inner loop writes as densely as it can, but is not one of a few turns.
  std::ranges::sort(lines, {}, [](const Line& line) {
    return std::pair(std::min<std::int64_t>(line.count, 8), -line.to_stride);
  });
  copy_lines(from.data, to.data, lines, element_bytes);
}

void fill_by_slabs(const Block& block, const Shape& chunk, std::int64_t element_bytes,
                   const Strided<std::byte>& out,
                   const std::function<void(const Block&, std::byte*)>& produce) {
  Scratch scratch;
  for_each_slab(block, chunk, slab_bytes / element_bytes, [&](const Block& slab) {
    std::byte* place = out.data + offset_within(block, slab.start, out.strides);
    if (is_dense(slab.count, out.strides, element_bytes)) return produce(slab, place);
    std::byte* dense = scratch.hold(slab.size() * element_bytes);
    produce(slab, dense);
    copy_strided({dense, dense_strides(slab.count, element_bytes)}, {place, out.strides},
                 slab.count, element_bytes);
  });
}

void read_strided(const Array& source, const Block& block, Element element,
                  const Strided<std::byte>& out) {
  const auto read = [&](const Block& part, std::byte* place) {
    source.read(part, element, std::span(place, part.size() * element.bytes()));
  };
  if (is_dense(block.count, out.strides, element.bytes())) return read(block, out.data);
  fill_by_slabs(block, source.chunk(), element.bytes(), out, read);
}

}  // namespace nufft::io
