// Whether a dataset's numbers are really there. HDF5 reads what is missing as zeros.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>

#include "io/hdf5_dataset.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* reading_storage = "cannot read how a dataset is stored";

struct Filter {
  H5Z_filter_t id;
  std::string name;
};

std::vector<Filter> filters_of(hid_t creation) {
  std::vector<Filter> filters;
  for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
    std::array<char, 64> name{};
    std::size_t values = 0;
    const H5Z_filter_t id = H5Pget_filter2(creation, index, nullptr, &values, nullptr,
                                           name.size() - 1, name.data(), nullptr);
    const std::string_view text = name.data();
    filters.push_back({id, std::string(text.substr(0, text.find(';')))});
  }
  return filters;
}

Shape chunk_of(hid_t creation) {
  std::array<hsize_t, H5S_MAX_RANK> lengths{};
  const int rank =
      hdf5_check(H5Pget_chunk(creation, H5S_MAX_RANK, lengths.data()), reading_storage);
  return {lengths.begin(), lengths.begin() + rank};
}

void check_chunks(hid_t dataset, hid_t creation, const DatasetPath& path, Storage& storage) {
  const std::vector<Filter> filters = filters_of(creation);
  for (const Filter& filter : filters) {
    if (H5Zfilter_avail(filter.id) > 0) continue;
    throw InputError(fmt::format(
        "{} is compressed with the filter {} (number {}), which this HDF5 lacks; write it again "
        "with gzip, or set HDF5_PLUGIN_PATH to a folder with that filter's plugin",
        to_string(path), filter.name, filter.id));
  }
  const Shape chunk = chunk_of(creation);
  storage.stored_chunk = chunk;
  if (!filters.empty()) storage.chunk = chunk;

  Shape chunks = dataset_shape(dataset);
  for (std::size_t axis = 0; axis < chunks.size(); ++axis) {
    chunks[axis] = divide_up(chunks[axis], chunk[axis]);
  }
  const std::int64_t expected = checked_product(chunks, to_string(path));
  const Hdf5Handle space(H5Dget_space(dataset), reading_storage);
  hsize_t written = 0;
  hdf5_check(H5Dget_num_chunks(dataset, space, &written), "cannot read " + to_string(path));
  if (written == 0) throw_never_written(path);
  if (static_cast<std::int64_t>(written) < expected) {
    storage.notes.push_back(
        fmt::format("{}: {} of its {} chunks were never written, and read as its fill value",
                    to_string(path), expected - written, expected));
  }
}

/// Raw files that hold the numbers one after another. HDF5 reads zeros beyond the end of one.
void check_external(hid_t dataset, hid_t creation, const DatasetPath& path, Storage& storage) {
  const Hdf5Handle access(H5Dget_access_plist(dataset), reading_storage);
  const fs::path prefix = hdf5_text(
      [&](char* text, std::size_t size) { return H5Pget_efile_prefix(access, text, size); });
  hsize_t left = H5Tget_size(Hdf5Handle(H5Dget_type(dataset), reading_storage)) *
                 checked_product(dataset_shape(dataset), to_string(path));
  for (int index = 0; index < H5Pget_external_count(creation) && left > 0; ++index) {
    std::string name(PATH_MAX, '\0');
    off_t offset = 0;
    hsize_t bytes = 0;
    hdf5_check(H5Pget_external(creation, index, name.size() - 1, name.data(), &offset, &bytes),
               reading_storage);
    const fs::path file = prefix / name.substr(0, name.find('\0'));
    bytes = std::min(bytes, left);
    left -= bytes;
    std::error_code error;
    const std::uintmax_t size = fs::file_size(file, error);
    if (error || size < offset + bytes) {
      throw InputError(fmt::format(
          "{} is stored in the external file {}, which {}", to_string(path),
          fs::absolute(file).string(),
          error ? "cannot be opened: " + error.message() +
                      "; run in its folder, or set HDF5_EXTFILE_PREFIX='${ORIGIN}'"
                : fmt::format("is truncated: it has {} of {} bytes", size, offset + bytes)));
    }
    storage.files.push_back(file);
  }
}

/// The files that hold the external links on the way to a dataset.
std::vector<fs::path> linking_files(const DatasetPath& path) {
  std::vector<fs::path> files;
  const H5L_elink_traverse_t note = [](const char* file, const char*, const char*, const char*,
                                       unsigned*, hid_t, void* found) -> herr_t {
    static_cast<std::vector<fs::path>*>(found)->emplace_back(file);
    return 0;
  };
  const Hdf5Handle access(H5Pcreate(H5P_LINK_ACCESS), reading_storage);
  hdf5_check(H5Pset_elink_cb(access, note, &files), reading_storage);
  const hid_t object = H5Oopen(open_hdf5_file(path.file), path.dataset.c_str(), access);
  if (object >= 0) H5Oclose(object);
  return files;
}

}  // namespace

void throw_never_written(const DatasetPath& path) {
  throw InputError(to_string(path) + " was created but never written: it holds no numbers");
}

Storage check_storage(hid_t dataset, const DatasetPath& path, int depth) {
  Storage storage{.files = {path.file}};
  if (const fs::path holder = file_of(dataset); !fs::equivalent(holder, path.file)) {
    storage.files.push_back(holder);
    for (const fs::path& file : linking_files(path)) {
      if (!fs::equivalent(file, path.file)) storage.files.push_back(file);
    }
    storage.notes.push_back(fmt::format("{} is a link into {}", to_string(path), holder.string()));
  }
  if (checked_product(dataset_shape(dataset), to_string(path)) == 0) return storage;

  const Hdf5Handle creation(H5Dget_create_plist(dataset), reading_storage);
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_CHUNKED) {
    check_chunks(dataset, creation, path, storage);
  } else if (layout == H5D_VIRTUAL) {
    check_virtual(dataset, creation, path, depth, storage);
  } else if (H5Pget_external_count(creation) > 0) {
    check_external(dataset, creation, path, storage);
  } else if (H5Dget_storage_size(dataset) == 0) {
    throw_never_written(path);
  }
  return storage;
}

std::string storage_name(hid_t dataset) {
  const Hdf5Handle creation(H5Dget_create_plist(dataset), reading_storage);
  if (H5Pget_layout(creation) == H5D_VIRTUAL) return "virtual";
  if (H5Pget_external_count(creation) > 0) return "in external files";
  if (H5Pget_layout(creation) != H5D_CHUNKED) return "";
  std::string text = "chunks " + format_shape(chunk_of(creation));
  for (const Filter& filter : filters_of(creation)) {
    text += ", " + (filter.id == H5Z_FILTER_DEFLATE ? "gzip" : filter.name);
  }
  return text;
}

}  // namespace nufft::io
