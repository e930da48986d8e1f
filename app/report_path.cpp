#include "report_path.hpp"

#include <fmt/format.h>

#include "io/files.hpp"
#include "io/posix_file.hpp"
#include "nufft/errors.hpp"

namespace nufft::app {

std::filesystem::path report_path(const Arguments& arguments, const std::string& flag) {
  namespace fs = std::filesystem;
  const std::string name = arguments.text(flag);
  const fs::path path = name;
  std::error_code absent;
  const bool exists = fs::exists(path, absent);
  if (name.starts_with('-') || !path.has_filename() ||
      (exists && !fs::is_regular_file(path, absent))) {
    throw InputError(
        fmt::format("{} is \"{}\", which is not an ordinary file; name one", flag, name));
  }
  if (exists && io::is_data_file(path)) {
    throw InputError(
        fmt::format("{} would replace {}, which holds data; choose another name", flag, name));
  }
  fs::path absolute = fs::weakly_canonical(fs::absolute(path));
  io::require_writable(absolute);
  return absolute;
}

}  // namespace nufft::app
