// Whether a dataset's numbers are really there. HDF5 reads what is missing as zeros.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "io/hdf5_dataset.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* what = "cannot read how a dataset is stored";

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
  const int rank = hdf5_check(H5Pget_chunk(creation, H5S_MAX_RANK, lengths.data()), what);
  return {lengths.begin(), lengths.begin() + rank};
}

[[noreturn]] void throw_never_written(const DatasetPath& path) {
  throw InputError(to_string(path) + " was created but never written: it holds no numbers");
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
  if (!filters.empty()) storage.chunk = chunk;

  Shape chunks = dataset_shape(dataset);
  for (std::size_t axis = 0; axis < chunks.size(); ++axis) {
    chunks[axis] = divide_up(chunks[axis], chunk[axis]);
  }
  const std::int64_t expected = checked_product(chunks, to_string(path));
  const Hdf5Handle space(H5Dget_space(dataset), what);
  hsize_t written = 0;
  hdf5_check(H5Dget_num_chunks(dataset, space, &written), "cannot read " + to_string(path));
  if (written == 0) throw_never_written(path);
  if (static_cast<std::int64_t>(written) < expected) {
    storage.notes.push_back(
        fmt::format("{}: {} of its {} chunks were never written, and read as its fill value",
                    to_string(path), expected - written, expected));
  }
}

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

Storage check_nested(hid_t dataset, const DatasetPath& path, int depth);

void check_source(const DatasetPath& source, hid_t selection, int depth, Storage& storage) {
  const Hdf5Handle dataset = open_dataset(source);
  const Storage inner = check_nested(dataset, source, depth + 1);
  if (checked_product(dataset_shape(dataset), source.dataset) < H5Sget_select_npoints(selection)) {
    throw InputError(to_string(source) + " is smaller than the part that it is to fill");
  }
  storage.files.insert(storage.files.end(), inner.files.begin(), inner.files.end());
  storage.notes.insert(storage.notes.end(), inner.notes.begin(), inner.notes.end());
}

void check_virtual(hid_t dataset, hid_t creation, const DatasetPath& path, int depth,
                   Storage& storage) {
  constexpr int deepest = 8;
  if (depth > deepest) throw InputError("virtual datasets refer to each other in a circle");
  std::size_t sources = 0;
  hdf5_check(H5Pget_virtual_count(creation, &sources), what);
  if (sources == 0) throw_never_written(path);
  std::int64_t unmapped = checked_product(dataset_shape(dataset), to_string(path));
  for (std::size_t index = 0; index < sources; ++index) {
    const std::string file = hdf5_text([&](char* text, std::size_t size) {
      return H5Pget_virtual_filename(creation, index, text, size);
    });
    const std::string name = hdf5_text([&](char* text, std::size_t size) {
      return H5Pget_virtual_dsetname(creation, index, text, size);
    });
    const Hdf5Handle selection(H5Pget_virtual_vspace(creation, index), what);
    // An unlimited mapping ends where its sources do.
    const hssize_t mapped = H5Sget_select_npoints(selection);
    unmapped = mapped < 0 ? 0 : unmapped - mapped;
    if ((file + name).find("%b") != std::string::npos) continue;
    try {
      check_source({find_source(file, file_of(dataset)), name}, selection, depth, storage);
    } catch (const InputError& error) {
      if (depth > 0) throw;
      throw InputError(
          fmt::format("{} is a virtual dataset with a missing or unreadable source: {}",
                      to_string(path), error.what()));
    }
  }
  if (unmapped > 0) {
    storage.notes.push_back(fmt::format(
        "{}: {} elements have no source, and read as its fill value", to_string(path), unmapped));
  }
}

Storage check_nested(hid_t dataset, const DatasetPath& path, int depth) {
  Storage storage{.files = {path.file}};
  if (const fs::path holder = file_of(dataset); !fs::equivalent(holder, path.file)) {
    storage.files.push_back(holder);
    storage.notes.push_back(fmt::format("{} is a link into {}", to_string(path), holder.string()));
  }
  if (checked_product(dataset_shape(dataset), to_string(path)) == 0) return storage;

  const Hdf5Handle creation(H5Dget_create_plist(dataset), what);
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_CHUNKED) {
    check_chunks(dataset, creation, path, storage);
  } else if (layout == H5D_VIRTUAL) {
    check_virtual(dataset, creation, path, depth, storage);
  } else if (H5Pget_external_count(creation) == 0 && H5Dget_storage_size(dataset) == 0) {
    throw_never_written(path);
  }
  return storage;
}

}  // namespace

Storage check_storage(hid_t dataset, const DatasetPath& path) {
  return check_nested(dataset, path, 0);
}

std::string storage_name(hid_t dataset) {
  const Hdf5Handle creation(H5Dget_create_plist(dataset), what);
  if (H5Pget_layout(creation) == H5D_VIRTUAL) return "virtual";
  if (H5Pget_layout(creation) != H5D_CHUNKED) return "";
  std::string text = "chunks " + format_shape(chunk_of(creation));
  for (const Filter& filter : filters_of(creation)) {
    text += ", " + (filter.id == H5Z_FILTER_DEFLATE ? "gzip" : filter.name);
  }
  return text;
}

}  // namespace nufft::io
