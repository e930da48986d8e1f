#include "io/files.hpp"

#include <fmt/format.h>

#include "io/formats.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

/// Lets a format that is stored within the file's own describe a dataset that it owns.
void describe_by_owner(const DatasetPath& path, ListedDataset& listed, FileListing& listing) {
  try {
    const Format& owner = format_of(path);
    if (owner.owns_dataset == nullptr) return;
    listing.format = owner.name;
    listed.holds_records = owner.open_records != nullptr;
    if (listed.holds_records) listed.type = fmt::format("{} records", owner.name);
    const ArrayPointer array = owner.open(path);
    listed.problem.clear();
    listed.is_complex = array->is_complex();
    listed.notes = array->notes();
  } catch (const Error& error) {
    listed.problem = error.what();
  }
}

}  // namespace

bool is_data_file(const fs::path& file) {
  try {
    format_of(file);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::string to_string(const DatasetPath& path) {
  return path.dataset.empty() ? path.file.string() : path.file.string() + ":" + path.dataset;
}

ArrayPointer open_array(const DatasetPath& path) {
  if (path.file.empty()) {
    throw InputError(
        fmt::format("{0} is in no file; set input.file, or write \"FILE:{0}\"", path.dataset));
  }
  return format_of(path).open(path);
}

FileListing list_file(const fs::path& file) {
  FileListing listing = format_of(file).list(file);
  for (ListedDataset& listed : listing.datasets) {
    if (!listed.problem.empty()) describe_by_owner({file, listed.dataset}, listed, listing);
  }
  return listing;
}

bool holds_records(const DatasetPath& path) {
  return !path.file.empty() && format_of(path).open_records != nullptr;
}

Records open_records(const DatasetPath& path, const RecordRequest& request) {
  return format_of(path).open_records(path, request);
}

}  // namespace nufft::io
