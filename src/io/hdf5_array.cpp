// HDF5 datasets as arrays, with the habits of MATLAB 7.3, Octave and netCDF-4.

#include <fmt/format.h>

#include <algorithm>

#include "io/blocks.hpp"
#include "io/flat_arrays.hpp"
#include "io/formats.hpp"
#include "io/hdf5_dataset.hpp"
#include "io/netcdf.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Its axes are those of the dataset, and then those of each element, where that is an array.
class Hdf5Array final : public EncodedArray {
 public:
  Hdf5Array(ArrayInfo info, Hdf5Handle dataset, NumberType type, Shape stored_chunk)
      : EncodedArray(std::move(info), type.encoding),
        dataset_(std::move(dataset)),
        type_(std::move(type.memory)),
        element_shape_(std::move(type.element_shape)),
        stored_chunk_(std::move(stored_chunk)) {}

 private:
  void read_stored(const Block& block, std::byte* out) const override {
    const std::ptrdiff_t axes = rank() - std::ssize(element_shape_);
    const Block elements{{block.start.begin(), block.start.begin() + axes},
                         {block.count.begin(), block.count.begin() + axes}};
    const Block whole{joined(elements.start, Shape(element_shape_.size(), 0)),
                      joined(elements.count, element_shape_)};
    if (whole.count == block.count) return read_elements(elements, out);

    // HDF5 reads only whole elements.
    Scratch scratch;
    const Shape out_strides = dense_strides(block.count, stored_bytes());
    const std::int64_t element_bytes = checked_product(element_shape_, name()) * stored_bytes();
    for_each_slab(elements, chunk(), slab_bytes / element_bytes, [&](const Block& slab) {
      std::byte* stored = scratch.hold(slab.size() * element_bytes);
      read_elements(slab, stored);
      Block part = block;
      std::ranges::copy(slab.start, part.start.begin());
      std::ranges::copy(slab.count, part.count.begin());
      const Shape strides = dense_strides(joined(slab.count, element_shape_), stored_bytes());
      const Block held{joined(slab.start, Shape(element_shape_.size(), 0)), {}};
      copy_strided({stored + offset_within(held, part.start, strides), strides},
                   {out + offset_within(block, part.start, out_strides), out_strides}, part.count,
                   stored_bytes());
    });
  }

  void read_elements(const Block& block, std::byte* out) const {
    const std::string what = "cannot read " + name();
    const std::vector<hsize_t> count(block.count.begin(), block.count.end());
    const auto lock = hdf5_lock();
    const Hdf5Handle in_file(H5Dget_space(dataset_), what);
    const Hdf5Handle in_memory(
        H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr), what);
    const auto read = [&](const Block& slab) {
      if (!count.empty()) {
        std::vector<hsize_t> start(slab.start.begin(), slab.start.end());
        const std::vector<hsize_t> lengths(slab.count.begin(), slab.count.end());
        const auto select = [&](hid_t space) {
          hdf5_check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr,
                                         lengths.data(), nullptr),
                     what);
        };
        select(in_file);
        for (std::size_t axis = 0; axis < start.size(); ++axis) start[axis] -= block.start[axis];
        select(in_memory);
      }
      hdf5_check(H5Dread(dataset_, type_, in_memory, in_file, H5P_DEFAULT, out), what);
    };
    if (stored_chunk_.empty()) return read(block);
    std::int64_t per_chunk = 1;
    for (std::size_t axis = 0; axis < count.size(); ++axis) {
      per_chunk *= std::min(stored_chunk_[axis], block.count[axis]);
    }
    for_each_slab(block, stored_chunk_, most_chunks_per_read * per_chunk, read);
  }

  Hdf5Handle dataset_;
  Hdf5Handle type_;
  Shape element_shape_;
  Shape stored_chunk_;
};

constexpr const char* empty_array = "empty array";

/// What a dataset of numbers stands for, where that is not those numbers; else empty.
std::string disguise_of(hid_t dataset) {
  if (has_attribute(dataset, "MATLAB_empty") || has_attribute(dataset, "OCTAVE_EMPTY_MATRIX")) {
    return empty_array;
  }
  if (has_attribute(dataset, "MATLAB_object_decode")) return "MATLAB object";
  const std::string matlab_class = text_attribute(dataset, "MATLAB_class");
  if (matlab_class == "char") return "text";
  return matlab_class == "cell" ? "cell array" : "";
}

NumberType require_numbers(hid_t dataset, const Column& column) {
  const std::string name = to_string(column.table);
  if (const std::string disguise = disguise_of(dataset); !disguise.empty()) {
    throw InputError(fmt::format("{} holds no numbers: its type is {}", name, disguise));
  }
  const Hdf5Handle type(H5Dget_type(dataset), "cannot read the type of " + name);
  std::optional<NumberType> numbers =
      column.name.empty() ? number_type(type) : column_type(type, column.name);
  if (numbers) return std::move(*numbers);
  if (!column.name.empty()) {
    throw InputError(fmt::format("{} has no column of numbers called {}: its type is {}", name,
                                 column.name, type_name(type)));
  }
  const std::vector<std::string> members = member_names(type);
  if (members.empty())
    throw InputError(fmt::format("{} holds no numbers: its type is {}", name, type_name(type)));
  throw InputError(fmt::format(
      "{} is a table, {}; name a column, such as {}/{}. A complex number's members are {{r, i}}, "
      "{{re, im}}, {{real, imag}} or {{i, q}}",
      name, type_name(type), column.table.dataset, members.back()));
}

/// With room for two chunks, so that reads which end inside one need not unpack it again.
Hdf5Handle open_with_cache(const DatasetPath& path, std::int64_t chunk_bytes) {
  constexpr const char* what = "cannot set up a chunk cache";
  const Hdf5Handle access(H5Pcreate(H5P_DATASET_ACCESS), what);
  hdf5_check(H5Pset_chunk_cache(access, 1009, std::max(2 * chunk_bytes, slab_bytes), 1.0), what);
  return open_dataset(path, access);
}

ArrayPointer open_hdf5_array(const DatasetPath& path) {
  const auto lock = hdf5_lock();
  const Column column = split_column(path);
  const std::string name = to_string(path);
  Hdf5Handle dataset = open_dataset(column.table);
  NumberType type = require_numbers(dataset, column);
  apply_unsigned(dataset, type.encoding);
  const Encoding encoding = type.encoding;
  const Storage storage = check_storage(dataset, column.table);
  ArrayInfo info{
      .name = name,
      .shape = joined(dataset_shape(dataset), type.element_shape),
      .chunk = storage.chunk.empty() ? Shape{} : joined(storage.chunk, type.element_shape),
      .files = storage.files,
      .notes = storage.notes};
  if (type.is_narrowed) info.exact_up_to = 0;
  note_conventions(dataset, encoding, info);

  // Numbers that lie in one piece are read without HDF5, and so beside other threads' writes.
  const haddr_t offset = H5Dget_offset(dataset);
  if (type.as_stored && offset != HADDR_UNDEF && H5Dget_storage_size(dataset) > 0) {
    return refusing_default_fill(
        dataset, encoding,
        array_in_file(file_of(dataset), static_cast<std::int64_t>(offset), info, encoding));
  }
  if (!storage.chunk.empty()) {
    const auto element_bytes =
        static_cast<std::int64_t>(H5Tget_size(Hdf5Handle(H5Dget_type(dataset), name)));
    dataset.close("cannot read " + name);
    dataset = open_with_cache(column.table, checked_product(storage.chunk, name) * element_bytes);
  }
  const hid_t id = dataset;
  return refusing_default_fill(id, encoding,
                               std::make_shared<Hdf5Array>(std::move(info), std::move(dataset),
                                                           std::move(type), storage.stored_chunk));
}

std::string format_name(hid_t file, const std::vector<ListedDataset>& datasets) {
  if (has_attribute(file, "nufft_format")) return "nufft result";
  if (has_attribute(file, "_NCProperties")) return "netCDF-4";
  for (const ListedDataset& listed : datasets) {
    const std::string top = path_components(listed.dataset).front();
    if (H5Aexists_by_name(file, top.c_str(), "MATLAB_class", H5P_DEFAULT) > 0) return "MATLAB 7.3";
    if (H5Aexists_by_name(file, top.c_str(), "OCTAVE_NEW_FORMAT", H5P_DEFAULT) > 0) return "Octave";
  }
  return "HDF5";
}

/// What a writer keeps for itself: the type of an Octave variable, or a netCDF dimension.
bool is_bookkeeping(hid_t file, const std::string& name) {
  if (name.ends_with("/type")) {
    const std::string group = name.substr(0, name.size() - 4);
    return H5Aexists_by_name(file, group.c_str(), "OCTAVE_NEW_FORMAT", H5P_DEFAULT) > 0;
  }
  const hid_t dataset = H5Oopen(file, name.c_str(), H5P_DEFAULT);
  return dataset >= 0 && text_attribute(Hdf5Handle(dataset, name), "NAME")
                             .starts_with("This is a netCDF dimension but not a netCDF variable");
}

ListedDataset describe(const DatasetPath& path) {
  ListedDataset listed{.dataset = path.dataset};
  try {
    const Hdf5Handle dataset = open_dataset(path);
    const Hdf5Handle type(H5Dget_type(dataset), "cannot read the type of " + path.dataset);
    listed.shape = dataset_shape(dataset);
    listed.storage = storage_name(dataset);
    const std::string disguise = disguise_of(dataset);
    listed.type = disguise.empty() ? type_name(type) : disguise;
    if (disguise == empty_array) listed.shape = Shape{0};  // What is stored is its shape.
    const ArrayPointer array = open_hdf5_array(path);
    listed.shape = array->shape();
    listed.is_complex = array->is_complex();
    listed.notes = array->notes();
  } catch (const Error& error) {
    listed.problem = error.what();
  }
  return listed;
}

/// Those that hold numbers, where the dataset is a table.
std::vector<ListedDataset> describe_columns(const DatasetPath& path, const ListedDataset& table) {
  std::vector<ListedDataset> columns;
  if (!table.type.starts_with("compound")) return columns;
  const Hdf5Handle type(H5Dget_type(open_dataset(path)), "cannot read the type of " + path.dataset);
  for (const std::string& name : member_names(type)) {
    if (const std::optional<NumberType> numbers = column_type(type, name)) {
      columns.push_back({.dataset = path.dataset + "/" + name,
                         .shape = joined(table.shape.value_or(Shape{}), numbers->element_shape),
                         .type = numbers->encoding.name(),
                         .is_complex = numbers->encoding.is_complex});
    }
  }
  return columns;
}

FileListing list_hdf5_file(const std::filesystem::path& file) {
  const auto lock = hdf5_lock();
  const Hdf5Handle handle = open_hdf5_file(file);
  FileListing listing;
  for (const std::string& name : dataset_names(handle)) {
    if (is_bookkeeping(handle, name)) continue;
    const ListedDataset whole = describe({file, name});
    const std::vector<ListedDataset> columns = describe_columns({file, name}, whole);
    if (columns.empty()) listing.datasets.push_back(whole);
    listing.datasets.insert(listing.datasets.end(), columns.begin(), columns.end());
  }
  listing.format = format_name(handle, listing.datasets);
  return listing;
}

/// A file that is cut short is known by its first bytes, so that HDF5 can say what is wrong.
bool is_hdf5(const std::filesystem::path& file, std::string_view start) {
  if (start.starts_with("\x89HDF") || start.starts_with("MATLAB 7.3")) return true;
  const auto lock = hdf5_lock();
  return H5Fis_hdf5(file.c_str()) > 0;
}

}  // namespace

const Format hdf5_format{.name = "HDF5 (also netCDF-4, MATLAB 7.3 and Octave)",
                         .recognises = is_hdf5,
                         .open = open_hdf5_array,
                         .list = list_hdf5_file};

}  // namespace nufft::io
