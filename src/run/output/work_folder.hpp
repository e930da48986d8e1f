#pragma once

#include <filesystem>
#include <string>

#include "io/posix_file.hpp"

namespace nufft::run {

/// The folder beside an output that holds it until it is finished, locked against other runs.
class WorkFolder {
 public:
  /// Throws an InputError when another run has it.
  explicit WorkFolder(const std::filesystem::path& output);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  /// Removes the folder, unless it is to be kept.
  ~WorkFolder();

  static std::filesystem::path path_for(const std::filesystem::path& output);
  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const {
    return path_ / name;
  }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Removes what an earlier run left.
  void clear() const;
  /// At first true where an earlier run left something.
  bool keep = false;

 private:
  std::filesystem::path path_;
  io::File lock_;
};

}  // namespace nufft::run
