#include "io/views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "io/blocks.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

class Rearranged final : public Array {
 public:
  Rearranged(ArrayPointer source, const std::vector<Axes>& groups)
      : Array(describe(*source, groups)), source_(std::move(source)), groups_(groups) {}

 private:
  static ArrayInfo describe(const Array& source, const std::vector<Axes>& groups) {
    ArrayInfo info = source.info();
    info.shape.clear();
    info.chunk.clear();
    for (const Axes& group : groups) {
      std::int64_t length = 1;
      std::int64_t chunk = 1;
      for (const int axis : group) {
        const std::int64_t inner = source.shape()[axis];
        const std::int64_t inner_chunk = source.chunk()[axis];
        const bool chunks_repeat = length == 1 || inner % inner_chunk == 0;
        chunk = chunk == 1 && chunks_repeat ? inner_chunk : chunk * inner;
        length = checked_product({length, inner}, info.name);
      }
      info.shape.push_back(length);
      info.chunk.push_back(std::clamp<std::int64_t>(chunk, 1, std::max<std::int64_t>(length, 1)));
    }
    return info;
  }

  /// Calls `visit` with `box` set to each of the boxes that make up a run of a group's indices.
  void for_each_box(const Axes& group, std::int64_t at, std::int64_t stop, Block& box,
                    const std::function<void(std::int64_t)>& visit) const {
    if (group.empty()) return visit(0);
    Shape lengths;
    for (const int axis : group) lengths.push_back(source_->shape()[axis]);
    const Shape steps = dense_strides(lengths, 1);
    while (at < stop) {
      std::size_t level = 0;
      while (at % steps[level] != 0 || steps[level] > stop - at) ++level;
      for (std::size_t n = 0; n < group.size(); ++n) {
        box.start[group[n]] = at / steps[n] % lengths[n];
        box.count[group[n]] = n < level ? 1 : lengths[n];
      }
      const std::int64_t taken =
          std::min((stop - at) / steps[level], lengths[level] - box.start[group[level]]);
      box.count[group[level]] = taken;
      visit(at);
      at += taken * steps[level];
    }
  }

  void read_block(const Block& block, Element element, std::byte* out) const override {
    const Shape strides = dense_strides(block.count, element.bytes());
    Shape source_strides(source_->rank(), 0);
    for (std::size_t n = 0; n < groups_.size(); ++n) {
      std::int64_t stride = strides[n];
      for (auto axis = groups_[n].rbegin(); axis != groups_[n].rend(); ++axis) {
        source_strides[*axis] = stride;
        stride *= source_->shape()[*axis];
      }
    }
    Block box{Shape(source_->rank(), 0), Shape(source_->rank(), 1)};
    const std::function<void(std::size_t, std::byte*)> walk = [&](std::size_t n, std::byte* place) {
      if (n == groups_.size()) return read_strided(*source_, box, element, {place, source_strides});
      const std::int64_t start = block.start[n];
      for_each_box(groups_[n], start, start + block.count[n], box,
                   [&](std::int64_t at) { walk(n + 1, place + (at - start) * strides[n]); });
    };
    walk(0, out);
  }

  ArrayPointer source_;
  std::vector<Axes> groups_;
};

class Concatenated final : public Array {
 public:
  Concatenated(std::vector<ArrayPointer> parts, int axis)
      : Array(describe(parts, axis)), parts_(std::move(parts)), axis_(axis) {
    for (const ArrayPointer& part : parts_) starts_.push_back(starts_.back() + part->shape()[axis]);
  }

 private:
  static ArrayInfo describe(const std::vector<ArrayPointer>& parts, int axis) {
    const Array& first = *parts.front();
    ArrayInfo info = first.info();
    std::set<std::filesystem::path> files;
    std::set<std::string> notes;
    std::int64_t length = 0;
    for (const ArrayPointer& part : parts) {
      Shape others = part->shape();
      if (part->rank() == first.rank()) others[axis] = first.shape()[axis];
      if (others != first.shape()) {
        throw InputError(fmt::format("{} cannot be joined to {}: they are read as {} and {}",
                                     part->name(), first.name(), format_shape(part->shape()),
                                     format_shape(first.shape())));
      }
      length += part->shape()[axis];
      info.is_complex |= part->is_complex();
      info.fits_single &= part->fits_single();
      info.exact_up_to = std::min(info.exact_up_to, part->info().exact_up_to);
      files.insert(part->files().begin(), part->files().end());
      notes.insert(part->notes().begin(), part->notes().end());
    }
    info.shape[axis] = length;
    info.files.assign(files.begin(), files.end());
    info.notes.assign(notes.begin(), notes.end());
    if (const std::string& last = parts.back()->name(); last != info.name) {
      info.name += (parts.size() == 2 ? " and " : " to ") + last;
    }
    return info;
  }

  void read_block(const Block& block, Element element, std::byte* out) const override {
    const Shape strides = dense_strides(block.count, element.bytes());
    const std::int64_t stop = block.start[axis_] + block.count[axis_];
    Block piece = block;
    for (std::int64_t at = block.start[axis_]; at < stop; at += piece.count[axis_]) {
      const auto part = std::ranges::upper_bound(starts_, at) - starts_.begin() - 1;
      piece.start[axis_] = at - starts_[part];
      piece.count[axis_] = std::min(stop, starts_[part + 1]) - at;
      read_strided(*parts_[part], piece, element,
                   {out + (at - block.start[axis_]) * strides[axis_], strides});
    }
  }

  std::vector<ArrayPointer> parts_;
  int axis_;
  Shape starts_{0};
};

class Repeated final : public Array {
 public:
  Repeated(ArrayPointer source, std::int64_t count)
      : Array(describe(*source, count)), source_(std::move(source)) {}

 private:
  static ArrayInfo describe(const Array& source, std::int64_t count) {
    ArrayInfo info = source.info();
    info.shape[0] = count;
    return info;
  }

  void read_block(const Block& block, Element element, std::byte* out) const override {
    Block row = block;
    row.start[0] = 0;
    row.count[0] = 1;
    const std::int64_t bytes = row.size() * element.bytes();
    source_->read(row, element, std::span(out, bytes));
    for (std::int64_t copy = 1; copy < block.count[0]; ++copy) {
      std::copy_n(out, bytes, out + copy * bytes);
    }
  }

  ArrayPointer source_;
};

class ComplexFromParts final : public Array {
 public:
  explicit ComplexFromParts(ArrayPointer parts)
      : Array(describe(*parts)), parts_(std::move(parts)) {}

 private:
  static ArrayInfo describe(const Array& parts) {
    ArrayInfo info = parts.info();
    info.shape.pop_back();
    info.chunk.pop_back();
    info.is_complex = true;
    return info;
  }

  void read_block(const Block& block, Element element, std::byte* out) const override {
    Block pairs = block;
    pairs.start.push_back(0);
    pairs.count.push_back(2);
    parts_->read(pairs, {.is_double = element.is_double},
                 std::span(out, block.size() * element.bytes()));
  }

  ArrayPointer parts_;
};

class PartsOfComplex final : public Array {
 public:
  explicit PartsOfComplex(ArrayPointer source)
      : Array(describe(*source)), source_(std::move(source)) {}

 private:
  static ArrayInfo describe(const Array& source) {
    ArrayInfo info = source.info();
    info.shape.push_back(2);
    info.chunk.push_back(2);
    info.is_complex = false;
    return info;
  }

  void read_block(const Block& block, Element element, std::byte* out) const override {
    const Element complex{.is_double = element.is_double, .is_complex = true};
    const Block whole{{block.start.begin(), block.start.end() - 1},
                      {block.count.begin(), block.count.end() - 1}};
    const auto read = [&](const Block& part, std::byte* place) {
      source_->read(part, complex, std::span(place, part.size() * complex.bytes()));
    };
    if (block.count.back() == 2) return read(whole, out);

    Scratch scratch;
    const std::int64_t bytes = element.bytes();
    fill_by_slabs(whole, source_->chunk(), bytes, {out, dense_strides(whole.count, bytes)},
                  [&](const Block& slab, std::byte* place) {
                    std::byte* pairs = scratch.hold(slab.size() * 2 * bytes);
                    read(slab, pairs);
                    copy_strided({pairs + block.start.back() * bytes, {2 * bytes}},
                                 {place, {bytes}}, {slab.size()}, bytes);
                  });
  }

  ArrayPointer source_;
};

}  // namespace

ArrayPointer rearranged(ArrayPointer source, const std::vector<Axes>& groups) {
  return std::make_shared<Rearranged>(std::move(source), groups);
}

ArrayPointer transposed(const ArrayPointer& source) {
  std::vector<Axes> groups;
  for (int axis = source->rank() - 1; axis >= 0; --axis) groups.push_back({axis});
  return rearranged(source, groups);
}

ArrayPointer squeezed(const ArrayPointer& source) {
  std::vector<Axes> groups;
  for (int axis = 0; axis < source->rank(); ++axis) {
    if (source->shape()[axis] != 1) groups.push_back({axis});
  }
  return rearranged(source, groups);
}

ArrayPointer concatenated(std::vector<ArrayPointer> parts, int axis) {
  if (parts.size() == 1) return parts.front();
  return std::make_shared<Concatenated>(std::move(parts), axis);
}

ArrayPointer repeated(ArrayPointer source, std::int64_t count) {
  return std::make_shared<Repeated>(std::move(source), count);
}

ArrayPointer stacked(const std::vector<ArrayPointer>& parts) {
  std::vector<ArrayPointer> columns;
  for (const ArrayPointer& part : parts) {
    std::vector<Axes> groups(part->rank() + 1);
    for (int axis = 0; axis < part->rank(); ++axis) groups[axis] = {axis};
    columns.push_back(rearranged(part, groups));
  }
  return concatenated(std::move(columns), parts.front()->rank());
}

ArrayPointer complex_from_parts(ArrayPointer parts) {
  return std::make_shared<ComplexFromParts>(std::move(parts));
}

ArrayPointer parts_of_complex(ArrayPointer source) {
  return std::make_shared<PartsOfComplex>(std::move(source));
}

}  // namespace nufft::io
