#include "run/output/safety.hpp"

#include <fmt/format.h>
#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <optional>

#include "config/paths.hpp"
#include "run/output/result_file.hpp"
#include "nufft/errors.hpp"

namespace nufft::run {
namespace {

namespace fs = std::filesystem;
using FileNumber = std::pair<dev_t, ino_t>;

std::optional<FileNumber> number_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileNumber{status.st_dev, status.st_ino};
}

void require_replaceable(const fs::path& path, std::string_view key, bool force,
                         bool (*is_own)(const fs::path&)) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status)) {
    throw InputError(fmt::format("{} is {}, which is {}; name a file", key, path.string(),
                                 fs::is_directory(status) ? "a folder" : "not an ordinary file"));
  }
  if (force || is_own(path)) return;
  throw InputError(fmt::format(
      "{} exists, and is not a result of nufft; choose another {}, or use --force to replace it",
      path.string(), key));
}

}  // namespace

bool OutputFormat::is_belied_by(const fs::path& path) const {
  const auto is_extension = [&](const char* text) {
    return strcasecmp(path.extension().c_str(), text) == 0;
  };
  constexpr const char* foreign[] = {".npy", ".npz",  ".mat", ".fits", ".nii", ".dcm",
                                     ".cfl", ".csv",  ".txt", ".gz",   ".jpg", ".jpeg",
                                     ".tif", ".tiff", ".pdf", ".svg"};
  return std::ranges::any_of(foreign, is_extension) || (name != "PNG" && is_extension(".png"));
}

void require_inputs_safe(std::span<const Subjob> subjobs, std::span<const fs::path> inputs) {
  std::map<FileNumber, const fs::path*> numbers;
  for (const fs::path& input : inputs) {
    if (const auto number = number_of(input)) numbers.emplace(*number, &input);
  }
  for (const Subjob& subjob : subjobs) {
    for (const fs::path& output : {subjob.output, subjob.preview}) {
      const auto number = number_of(output);
      if (!number || !numbers.contains(*number)) continue;
      throw InputError(fmt::format(
          "{} would replace the input {}, and an input is never written to; choose another name",
          output == subjob.output ? "output.file" : "output.preview", numbers.at(*number)->string()));
    }
  }
}

void require_replaceable(const Subjob& subjob, bool force) {
  require_replaceable(subjob.output, "output.file", force,
                      [](const fs::path& path) { return read_identity(path).has_value(); });
  require_replaceable(subjob.preview, "output.preview", force, is_preview);
}

void require_writable(const Subjob& subjob) {
  io::require_writable(real_path(subjob.output) += partial_extension);
  if (!subjob.preview.empty()) io::require_writable(real_path(subjob.preview) += new_extension);
}

}  // namespace nufft::run
