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

/// Such as "traj.h5:/dcf" or "traj.npy".
std::string to_string(const DatasetPath& path);

/// Whether the file is in a format that is supported.
bool is_data_file(const std::filesystem::path& file);

/// Opens a dataset in any format that is supported. Throws an InputError that names the cause.
ArrayPointer open_array(const DatasetPath& path);

struct ListedDataset {
  std::string dataset{};
  std::optional<Shape> shape{};
  std::string type{};     ///< Such as "complex float32".
  std::string storage{};  ///< Such as "chunks [1, 4096], deflate"; empty when plain.
  std::string problem{};  ///< Why it cannot be read as numbers; empty when it can.
  bool is_complex = false;
  bool holds_records = false;  ///< With both points and values: see records.hpp.
  std::vector<std::string> notes{};
};

struct FileListing {
  std::string format{};  ///< Such as "MATLAB 5".
  std::vector<ListedDataset> datasets{};
};

FileListing list_file(const std::filesystem::path& file);

}  // namespace nufft::io
