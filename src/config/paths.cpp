#include "config/paths.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "config/input_file.hpp"

namespace nufft {
namespace {

namespace fs = std::filesystem;

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '*' || letter == '?' || letter == '[' || letter == '\\') result += '\\';
    result += letter;
  }
  return result;
}

/// No shell does this for a config's paths, or for `--set output.file=~/image.h5`.
fs::path with_home(const fs::path& path) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0' || !path.string().starts_with("~/")) return path;
  return home + path.string().substr(1);
}

}  // namespace

fs::path beneath(const fs::path& folder, const fs::path& path) {
  fs::path result;
  for (const fs::path& part : folder / with_home(path)) {
    if (part != ".") result /= part;
  }
  return result;
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

bool is_glob(const std::string& text) { return text.find_first_of("*?[") != std::string::npos; }

std::vector<fs::path> expand_glob(const fs::path& folder, const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  glob(beneath(escaped(folder), pattern).c_str(), GLOB_MARK | GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> names(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::erase_if(names, [](const std::string& name) { return name.ends_with('/'); });
  std::ranges::sort(names);
  return {names.begin(), names.end()};
}

bool fits_pattern(const fs::path& file, const fs::path& pattern) {
  const std::string wildcard = InputFile{"*/*"}.fill_in(escaped(real_path(pattern)));
  return fnmatch(wildcard.c_str(), real_path(file).c_str(), FNM_PATHNAME) == 0;
}

}  // namespace nufft
