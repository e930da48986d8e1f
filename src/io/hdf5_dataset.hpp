#pragma once

// Finding and inspecting HDF5 datasets. Callers hold `hdf5_lock`.

#include <optional>

#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/hdf5.hpp"

namespace nufft::io {

/// Follows links, and steps from an Octave variable to its `value`.
Hdf5Handle open_dataset(const DatasetPath& path, hid_t access = H5P_DEFAULT);

/// A dataset, or a member of a compound one: "/table/flux" is the column "flux" of "/table".
struct Column {
  DatasetPath table;
  std::string name{};  ///< Empty for the whole dataset.
};
Column split_column(const DatasetPath& path);

/// The paths of all datasets, and of links that lead nowhere.
std::vector<std::string> dataset_names(hid_t file);

Shape dataset_shape(hid_t dataset);
/// The file that holds the dataset, which behind an external link is not the one opened.
std::filesystem::path file_of(hid_t dataset);

struct NumberType {
  Hdf5Handle memory;         ///< The type to read with.
  Encoding encoding;         ///< Of what that gives.
  bool as_stored;            ///< Whether those are the file's own bytes.
  bool is_narrowed = false;  ///< The file's numbers are wider than the encoding's.
  Shape element_shape{};     ///< Where each element is an array of numbers, as in `double[2]`.
};

/// Empty for a type that is not a number, a pair with the names of a complex number's parts, or an
/// array of those.
std::optional<NumberType> number_type(hid_t type);
/// The same for one member of a compound.
std::optional<NumberType> column_type(hid_t type, const std::string& name);
/// Such as "complex float32 {real, imag}" or "compound {time, flux}".
std::string type_name(hid_t type);
std::vector<std::string> member_names(hid_t type);

/// HDF5 takes several KiB for each chunk that one read touches, so a read is kept to this many.
inline constexpr std::int64_t most_chunks_per_read = 256;

struct Storage {
  Shape chunk{};         ///< Empty unless chunks are unpacked as a whole.
  Shape stored_chunk{};  ///< Compressed or not; empty where there are no chunks.
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> notes{};
};

/// Throws an InputError where HDF5 would fail late, or give zeros for numbers that are not there.
/// `depth` counts the virtual datasets that lead to this one.
Storage check_storage(hid_t dataset, const DatasetPath& path, int depth = 0);
/// The part of that check for a virtual dataset, whose creation properties are `creation`.
void check_virtual(hid_t dataset, hid_t creation, const DatasetPath& path, int depth,
                   Storage& storage);
[[noreturn]] void throw_never_written(const DatasetPath& path);
/// Such as "chunks [1, 4096], deflate".
std::string storage_name(hid_t dataset);

/// The text that an HDF5 call gives when asked twice, first for its length.
template <typename Call>
std::string hdf5_text(Call call) {
  std::string text(hdf5_check(call(nullptr, 0), "cannot read a name"), '\0');
  call(text.data(), text.size() + 1);
  return text;
}

}  // namespace nufft::io
