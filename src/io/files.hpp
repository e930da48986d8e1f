#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/array.hpp"

namespace nufft::io {

/// A dataset within a file. `dataset` starts with a slash, or is empty for a .npy file.
struct DatasetPath {
  std::filesystem::path file;
  std::string dataset;

  bool operator==(const DatasetPath&) const = default;
};

/// Reads "/data", "traj.h5:/dcf" or "traj.npy". A dataset that names no file is in
/// `default_file`; a file that it names is relative to `directory`.
DatasetPath parse_dataset_path(std::string_view text, const std::filesystem::path& default_file,
                               const std::filesystem::path& directory);
/// The form that `parse_dataset_path` reads back.
std::string to_string(const DatasetPath& path);

/// Opens a dataset in any format that is supported. Throws an InputError that names the cause.
ArrayPointer open_array(const DatasetPath& path);

struct ListedDataset {
  std::string dataset{};
  std::optional<Shape> shape{};
  std::string type{};     ///< Such as "complex float32".
  std::string storage{};  ///< Such as "chunks [1, 4096], deflate"; empty when plain.
  std::string problem{};  ///< Why it cannot be read as numbers; empty when it can.
  bool is_complex = false;
  bool is_acquisitions = false;  ///< ISMRMRD records, which hold points and values.
  std::vector<std::string> notes{};
};

struct FileListing {
  std::string format{};  ///< Such as "MATLAB 5".
  std::vector<ListedDataset> datasets{};
};

FileListing list_file(const std::filesystem::path& file);

}  // namespace nufft::io
