#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.hpp"
#include "io/files.hpp"

namespace nufft {

/// One file of `input.file`; its path is empty where every dataset names its own.
struct InputFile {
  std::filesystem::path path;
  /// With this file's name, less its extension, in place of each "{stem}", and its folder's in
  /// place of each "{folder}".
  [[nodiscard]] std::string fill_in(const std::string& pattern) const;
  [[nodiscard]] io::DatasetPath locate(const DatasetName& name) const;
  [[nodiscard]] std::vector<io::DatasetPath> locate(const std::vector<DatasetName>& names) const;
};

/// Where the first "{stem}" or "{folder}" starts, or npos.
std::size_t find_placeholder(std::string_view text);

}  // namespace nufft
