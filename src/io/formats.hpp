// The table of file formats. To add a general format, write one file that defines its `Format`, and
// add one line to the table in formats.cpp. A field hands in its own formats through `add_format`.

#pragma once

#include <span>

#include "io/files.hpp"
#include "io/records.hpp"

namespace nufft::io {

enum class Role { points, images };

struct Format {
  /// For messages and `nufft info`, such as "MATLAB 5".
  std::string_view name{};
  /// Whether a file is of this format. `start` is its first 128 bytes, or all of a shorter file.
  bool (*recognises)(const std::filesystem::path& file, std::string_view start) = nullptr;
  ArrayPointer (*open)(const DatasetPath& path) = nullptr;
  FileListing (*list)(const std::filesystem::path& file) = nullptr;

  /// For a format that is stored within another, as ISMRMRD is in HDF5: which datasets of such a
  /// file are its own. It then needs no `list`, and the other format reads the other datasets.
  bool (*owns_dataset)(const DatasetPath& path) = nullptr;
  /// For a format whose datasets hold the points as well as the values.
  Records (*open_records)(const DatasetPath& path, const RecordRequest& request) = nullptr;
  /// The library that this build lacks, if any. Then `recognises` is all that the format needs.
  std::string_view missing_library{};
  std::string_view remedy{};  ///< What to do about that.
  bool is_folder = false;     ///< Its files are directories, which have no `start`.
  /// For a format with conventions of its own for a role, such as the order of an image's axes: the
  /// name under which `open` gives the file's array as [..., d] or [batch..., modes...].
  DatasetPath (*view)(const DatasetPath& path, Role role, int dimensions) = nullptr;
};

extern const Format hdf5_format;
extern const Format matlab5_format;
extern const Format npy_format;

/// Puts a format before the general ones. Call it before any file is opened.
void add_format(const Format& format);
std::span<const Format* const> all_formats();
/// Such as "HDF5, MATLAB 5 or NumPy".
std::string format_names();

/// The format that reads a file as a whole, or one dataset of it. Throws an InputError where there
/// is none, with advice for files that people often bring.
const Format& format_of(const std::filesystem::path& file);
const Format& format_of(const DatasetPath& path);

/// The format's `view`, or else the same path.
DatasetPath view_as(const DatasetPath& path, Role role, int dimensions);

// For the readers:

/// The parts of a dataset's path between its slashes.
std::vector<std::string> path_components(std::string_view dataset);

/// Throws an InputError that lists what the file has instead.
[[noreturn]] void throw_no_such_dataset(const DatasetPath& path, std::vector<std::string> names);

}  // namespace nufft::io
