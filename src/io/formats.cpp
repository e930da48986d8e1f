#include "io/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

/// The first format that recognises a file reads it.
std::vector<const Format*>& table() {
  static std::vector<const Format*> formats{
      &npy_format,
      &hdf5_format,
      &matlab5_format,
  };
  return formats;
}

/// One that cannot be read, but is known by its first bytes.
struct OtherFormat {
  std::string_view magic;
  std::string_view advice;
};

constexpr OtherFormat other_formats[] = {
    {"CDF", "is netCDF-3; convert it with `nccopy -k netCDF-4`"},
    {"PK\x03\x04", "is a zip archive, as .npz files are; unzip it and name the .npy files inside"},
    {"# Created by Octave", "is in Octave's text format; save it with `save -hdf5` or `save -v7`"},
    {"Octave-1-", "is in Octave's binary format; save it with `save -hdf5` or `save -v7`"},
    {"\x1f\x8b", "is compressed as a whole; gunzip it"},
    {"version https://git-lfs", "is a Git LFS pointer; fetch the data with `git lfs pull`"},
};

std::string first_bytes(const fs::path& file) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (error) throw InputError(fmt::format("cannot open {}: {}", file.string(), error.message()));
  if (!fs::is_regular_file(status)) {
    throw InputError(fmt::format("{} is {}", file.string(),
                                 fs::is_directory(status) ? "a directory" : "not a regular file"));
  }
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw InputError(
        fmt::format("cannot open {}: {}", file.string(), std::generic_category().message(errno)));
  }
  std::string bytes(128, '\0');
  stream.read(bytes.data(), std::ssize(bytes));
  bytes.resize(stream.gcount());
  return bytes;
}

/// With no `path`, formats within other formats are passed over.
const Format& find_format(const fs::path& file, const DatasetPath* path) {
  std::error_code unreadable;
  const bool is_folder =
      fs::is_directory(file, unreadable) && std::ranges::any_of(table(), [&](const Format* format) {
        return format->is_folder && format->recognises(file, "");
      });
  const std::string start = is_folder ? "" : first_bytes(file);
  for (const Format* format : table()) {
    if (format->is_folder != is_folder) continue;
    const bool is_within_another = format->owns_dataset != nullptr;
    if ((is_within_another && path == nullptr) || !format->recognises(file, start)) continue;
    if (is_within_another && !format->owns_dataset(*path)) continue;
    if (format->missing_library.empty()) return *format;
    throw InputError(fmt::format("{} is a {} file, and this nufft was built without {}; {}",
                                 file.string(), format->name, format->missing_library,
                                 format->remedy));
  }
  if (start.empty()) throw InputError(fmt::format("{} is empty", file.string()));
  for (const auto& [magic, advice] : other_formats) {
    if (start.starts_with(magic)) throw InputError(fmt::format("{} {}", file.string(), advice));
  }
  throw InputError(fmt::format("{} is not an {} file", file.string(), format_names()));
}

}  // namespace

void add_format(const Format& format) {
  if (std::ranges::count(table(), &format) == 0) table().insert(table().begin(), &format);
}

std::span<const Format* const> all_formats() { return table(); }

std::string format_names() {
  std::vector<std::string_view> names;
  for (const Format* format : table()) names.push_back(format->name);
  std::ranges::sort(
      names, {}, [](std::string_view name) { return std::pair(!name.starts_with("HDF5"), name); });
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

const Format& format_of(const fs::path& file) { return find_format(file, nullptr); }
const Format& format_of(const DatasetPath& path) { return find_format(path.file, &path); }

DatasetPath view_as(const DatasetPath& path, Role role, int dimensions) {
  const auto view = path.file.empty() ? nullptr : format_of(path.file).view;
  return view == nullptr ? path : view(path, role, dimensions);
}

std::vector<std::string> path_components(std::string_view dataset) {
  std::vector<std::string> components;
  for (std::size_t at = 0; at < dataset.size();) {
    const std::size_t end = std::min(dataset.find('/', at), dataset.size());
    if (end > at) components.emplace_back(dataset.substr(at, end - at));
    at = end + 1;
  }
  return components;
}

void throw_no_such_dataset(const DatasetPath& path, std::vector<std::string> names) {
  constexpr std::size_t most_named = 12;
  if (names.size() > most_named) {
    names.resize(most_named);
    names.emplace_back("and more, which `nufft info` lists");
  }
  if (names.empty()) names.emplace_back("none at all");
  throw InputError(fmt::format("{} has no dataset {}; it has {}", path.file.string(), path.dataset,
                               fmt::join(names, ", ")));
}

}  // namespace nufft::io
