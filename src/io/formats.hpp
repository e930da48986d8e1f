#pragma once

// The readers behind `open_array` and `list_file`.

#include "io/files.hpp"

namespace nufft::io {

enum class Format { hdf5, matlab5, npy };

/// Tells the format from the file's first bytes. Throws an InputError for any other.
Format format_of(const std::filesystem::path& file);

ArrayPointer open_hdf5_array(const DatasetPath& path);
ArrayPointer open_matlab5_array(const DatasetPath& path);
ArrayPointer open_npy_array(const std::filesystem::path& file);

FileListing list_hdf5_file(const std::filesystem::path& file);
FileListing list_matlab5_file(const std::filesystem::path& file);
FileListing list_npy_file(const std::filesystem::path& file);

/// The parts of a dataset's path between its slashes.
std::vector<std::string> path_components(std::string_view dataset);

/// Throws an InputError that lists what the file has instead.
[[noreturn]] void throw_no_such_dataset(const DatasetPath& path, std::vector<std::string> names);

}  // namespace nufft::io
