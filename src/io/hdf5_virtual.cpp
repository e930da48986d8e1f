// Virtual datasets, whose elements are mapped from parts of other datasets. HDF5 gives the fill
// value, and no error, for a source that is missing or shorter than its mapping says.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "io/hdf5_dataset.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* reading_mappings = "cannot read the mappings of a virtual dataset";

using Lengths = std::array<hsize_t, H5S_MAX_RANK>;

/// Where HDF5 looks for a source of a virtual dataset, in its order.
fs::path find_source(const fs::path& named, const fs::path& holder) {
  if (named == ".") return holder;
  std::vector<fs::path> places;
  if (named.is_absolute()) places.push_back(named);
  const fs::path relative = named.is_absolute() ? named.filename() : named;
  const char* prefixes = std::getenv("HDF5_VDS_PREFIX");
  for (std::string_view rest = prefixes == nullptr ? "" : prefixes; !rest.empty();) {
    const std::size_t end = std::min(rest.find(':'), rest.size());
    std::string prefix(rest.substr(0, end));
    if (prefix.starts_with("${ORIGIN}")) prefix.replace(0, 9, fs::absolute(holder).parent_path());
    places.push_back(prefix / relative);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  places.push_back(holder.parent_path() / relative);
  places.push_back(relative);
  const auto found = std::ranges::find_if(places, [](const fs::path& place) {
    std::error_code ignored;
    return fs::exists(place, ignored);
  });
  return found == places.end() ? holder.parent_path() / named : *found;
}

/// A source's name, in which "%b" stands for the number of a block and "%%" for one percent sign.
std::string with_block_number(std::string_view pattern, std::int64_t block) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_escape = pattern[at] == '%' && at + 1 < pattern.size();
    if (is_escape) ++at;
    name += is_escape && pattern[at] == 'b' ? std::to_string(block) : std::string(1, pattern[at]);
  }
  return name;
}

/// A selection that repeats without end along one axis.
struct EndlessSelection {
  explicit EndlessSelection(hid_t selection) : rank(H5Sget_simple_extent_ndims(selection)) {
    hdf5_check(H5Sget_regular_hyperslab(selection, start.data(), stride.data(), count.data(),
                                        block.data()),
               reading_mappings);
  }

  [[nodiscard]] bool is_endless(int axis) const {
    return count[axis] == H5S_UNLIMITED || block[axis] == H5S_UNLIMITED;
  }

  /// The elements of one repetition.
  [[nodiscard]] std::int64_t block_size() const {
    hsize_t size = 1;
    for (int axis = 0; axis < rank; ++axis)
      size *= block[axis] * (is_endless(axis) ? 1 : count[axis]);
    return static_cast<std::int64_t>(size);
  }

  /// The selected elements that lie within `shape`.
  [[nodiscard]] std::int64_t size_within(const Shape& shape) const {
    hsize_t size = std::ssize(shape) == rank ? 1 : 0;
    for (int axis = 0; axis < rank && size > 0; ++axis) {
      const hsize_t length = std::max<hsize_t>(shape[axis], start[axis]) - start[axis];
      const hsize_t whole = count[axis] == 1 ? 0 : std::min(length / stride[axis], count[axis]);
      const hsize_t rest = whole < count[axis] ? length - whole * stride[axis] : 0;
      size *= whole * block[axis] + std::min(rest, block[axis]);
    }
    return static_cast<std::int64_t>(size);
  }

  int rank;
  Lengths start{}, stride{}, count{}, block{};
};

bool is_endless(hid_t selection) { return H5Sget_select_npoints(selection) < 0; }

/// Whether a source of this shape has all the elements that a mapping takes from it.
bool covers(const Shape& shape, hid_t taken, std::int64_t count) {
  if (checked_product(shape, "a source") < count) return false;
  if (H5Sget_select_type(taken) != H5S_SEL_HYPERSLABS) return true;
  if (H5Sget_simple_extent_ndims(taken) != std::ssize(shape)) return false;
  Lengths first{};
  Lengths last{};
  hdf5_check(H5Sget_select_bounds(taken, first.data(), last.data()), reading_mappings);
  return std::equal(shape.begin(), shape.end(), last.begin(),
                    [](hsize_t length, hsize_t index) { return index < length; });
}

class SourceCheck {
 public:
  SourceCheck(hid_t dataset, int depth, Storage& storage)
      : holder_(file_of(dataset)),
        shape_(dataset_shape(dataset)),
        depth_(depth),
        storage_(&storage) {}

  /// Returns how many elements the mapping fills.
  std::int64_t check_mapping(hid_t creation, std::size_t index) {
    const std::string file = hdf5_text([&](char* text, std::size_t size) {
      return H5Pget_virtual_filename(creation, index, text, size);
    });
    const std::string name = hdf5_text([&](char* text, std::size_t size) {
      return H5Pget_virtual_dsetname(creation, index, text, size);
    });
    const auto source = [&](std::int64_t block) {
      return DatasetPath{find_source(with_block_number(file, block), holder_),
                         with_block_number(name, block)};
    };
    const Hdf5Handle filled(H5Pget_virtual_vspace(creation, index), reading_mappings);
    const Hdf5Handle taken(H5Pget_virtual_srcspace(creation, index), reading_mappings);
    if (!is_endless(filled)) return check_whole(source(0), taken, H5Sget_select_npoints(filled));
    // An endless mapping ends where its one source does, or with the last of its numbered sources.
    if (is_endless(taken)) return EndlessSelection(taken).size_within(check_source(source(0)));
    const EndlessSelection blocks(filled);
    std::int64_t count = 0;
    for (std::int64_t block = 0; count < blocks.size_within(shape_); ++block) {
      count += check_whole(source(block), taken, blocks.block_size());
    }
    return count;
  }

 private:
  std::int64_t check_whole(const DatasetPath& source, hid_t taken, std::int64_t count) {
    if (covers(check_source(source), taken, count)) return count;
    throw InputError(to_string(source) + " is smaller than the part that is taken from it");
  }

  /// Returns its shape.
  Shape check_source(const DatasetPath& source) {
    const Hdf5Handle dataset = open_dataset(source);
    const Storage inner = check_storage(dataset, source, depth_ + 1);
    storage_->files.insert(storage_->files.end(), inner.files.begin(), inner.files.end());
    storage_->notes.insert(storage_->notes.end(), inner.notes.begin(), inner.notes.end());
    // Sources are usually stacked along the first axes, so their chunks are matched from the last.
    if (!inner.stored_chunk.empty() && storage_->stored_chunk.empty()) {
      storage_->stored_chunk.assign(shape_.size(), 1);
      std::copy_n(inner.stored_chunk.rbegin(), std::min(shape_.size(), inner.stored_chunk.size()),
                  storage_->stored_chunk.rbegin());
    }
    return dataset_shape(dataset);
  }

  fs::path holder_;
  Shape shape_;
  int depth_;
  Storage* storage_;
};

}  // namespace

void check_virtual(hid_t dataset, hid_t creation, const DatasetPath& path, int depth,
                   Storage& storage) {
  constexpr int deepest = 8;
  if (depth > deepest) throw InputError("virtual datasets refer to each other in a circle");
  std::size_t mappings = 0;
  hdf5_check(H5Pget_virtual_count(creation, &mappings), reading_mappings);
  if (mappings == 0) throw_never_written(path);
  std::int64_t unmapped = checked_product(dataset_shape(dataset), to_string(path));
  try {
    SourceCheck check(dataset, depth, storage);
    for (std::size_t index = 0; index < mappings; ++index) {
      unmapped -= check.check_mapping(creation, index);
    }
  } catch (const InputError& error) {
    if (depth > 0) throw;
    throw InputError(fmt::format("{} is a virtual dataset with a missing or unreadable source: {}",
                                 to_string(path), error.what()));
  }
  if (unmapped > 0) {
    storage.notes.push_back(fmt::format(
        "{}: {} elements have no source, and read as its fill value", to_string(path), unmapped));
  }
}

}  // namespace nufft::io
