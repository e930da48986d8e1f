// A field's own format for results, such as FITS. A result is always built as HDF5, so that pieces,
// resuming and previews are the same for every format, and its task then converts it.

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files.hpp"
#include "run/output/identity.hpp"

namespace nufft::run {

struct Conversion;
struct TaskInfo;

struct ResultFormat {
  std::string_view name;
  std::vector<std::string_view> endings;  ///< Of `output.file`, in lower case, such as ".nii.gz".
  /// What `Task::convert` stored in the file; nothing for a file that is not this program's. It
  /// tells a result that may be replaced, or need not be made again, from a user's own file.
  std::optional<Identity> (*read_identity)(const std::filesystem::path& file) = nullptr;
  /// The other files that may be written with this one, such as a header. They lie beside it.
  std::vector<std::filesystem::path> (*companions)(const std::filesystem::path& file) = nullptr;
  /// Where this build cannot write the format: why, and what to install.
  std::string_view obstacle{};
  /// For a format that needs no more of a task than this: what `Task::convert` does by default.
  void (*write)(const TaskInfo& info, const Conversion& conversion) = nullptr;
  /// For the summary: what a user should know of this result in this format.
  std::vector<std::string> (*notes)(const TaskInfo& info) = nullptr;
};

struct Conversion {
  const ResultFormat& format;
  io::DatasetPath result;  ///< In an HDF5 file that holds the task's extra datasets too.
  const Identity& identity;
  /// To be written, with any companions. It has the output's name, in a folder of its own.
  std::filesystem::path file;
};

}  // namespace nufft::run
