#include "io/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "io/formats.hpp"
#include "io/hdf5.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

struct OtherFormat {
  std::string_view magic;
  std::string_view advice;
};

constexpr OtherFormat other_formats[] = {
    {"CDF", "is netCDF-3; convert it with `nccopy -k netCDF-4`"},
    {"PK\x03\x04", "is a zip archive, as .npz files are; unzip it and name the .npy files inside"},
    {"# Created by Octave", "is in Octave's text format; save it with `save -hdf5` or `save -v7`"},
    {"Octave-1-", "is in Octave's binary format; save it with `save -hdf5` or `save -v7`"},
    {"SIMPLE  =", "is FITS; save the arrays as HDF5 or .npy"},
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

bool is_hdf5(const fs::path& file) {
  const auto lock = hdf5_lock();
  return H5Fis_hdf5(file.c_str()) > 0;
}

}  // namespace

Format format_of(const fs::path& file) {
  const std::string bytes = first_bytes(file);
  if (bytes.starts_with("\x93NUMPY")) return Format::npy;
  if (bytes.starts_with("\x89HDF") || bytes.starts_with("MATLAB 7.3") || is_hdf5(file)) {
    return Format::hdf5;
  }
  if (bytes.empty()) throw InputError(fmt::format("{} is empty", file.string()));
  for (const auto& [magic, advice] : other_formats) {
    if (bytes.starts_with(magic)) throw InputError(fmt::format("{} {}", file.string(), advice));
  }
  if (bytes.starts_with("MATLAB 5")) return Format::matlab5;
  throw InputError(
      fmt::format("{} is not an HDF5, netCDF-4, MATLAB (5 or later) or .npy file", file.string()));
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
  const Format format = format_of(path.file);
  if (format == Format::hdf5) return open_hdf5_array(path);
  if (format == Format::matlab5) return open_matlab5_array(path);
  if (!path_components(path.dataset).empty()) {
    throw InputError(fmt::format("{} holds one array and no dataset {}; name the file alone",
                                 path.file.string(), path.dataset));
  }
  return open_npy_array(path.file);
}

FileListing list_file(const fs::path& file) {
  const Format format = format_of(file);
  if (format == Format::hdf5) return list_hdf5_file(file);
  return format == Format::matlab5 ? list_matlab5_file(file) : list_npy_file(file);
}

}  // namespace nufft::io
