#include "run/output/safety.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <optional>

#include "config/paths.hpp"
#include "io/endings.hpp"
#include "io/picture.hpp"
#include "nufft/errors.hpp"
#include "run/output/result_file.hpp"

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
                         const std::function<bool(const fs::path&)>& is_own) {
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

bool has_foreign_ending(const fs::path& path) {
  return has_ending(path,
                    {".npy",    ".npz", ".mat",  ".fits", ".nii",  ".dcm",  ".cfl", ".csv", ".txt",
                     ".gz",     ".jpg", ".jpeg", ".tif",  ".tiff", ".pdf",  ".svg", ".fit", ".hdr",
                     ".uvfits", ".uvf", ".uvh5", ".ms",   ".cphd", ".nitf", ".ntf", ".sicd"});
}

void require_inputs_safe(std::span<const Subjob> subjobs, std::span<const fs::path> inputs) {
  std::map<FileNumber, const fs::path*> numbers;
  for (const fs::path& input : inputs) {
    if (const auto number = number_of(input)) numbers.emplace(*number, &input);
  }
  for (const Subjob& subjob : subjobs) {
    std::vector<fs::path> outputs = subjob.companions();
    outputs.insert(outputs.begin(), {subjob.output, subjob.preview});
    for (const fs::path& output : outputs) {
      const auto number = number_of(output);
      if (!number || !numbers.contains(*number)) continue;
      throw InputError(fmt::format(
          "{} would replace the input {}, and an input is never written to; choose another name",
          output == subjob.preview ? "output.preview" : "output.file",
          numbers.at(*number)->string()));
    }
  }
}

void require_replaceable(const Subjob& subjob, bool force) {
  const auto is_own = [&](const fs::path&) {
    return read_identity(subjob.output, subjob.format).has_value();
  };
  require_replaceable(subjob.output, "output.file", force, is_own);
  for (const fs::path& companion : subjob.companions())
    require_replaceable(companion, "output.file", force, is_own);
  require_replaceable(subjob.preview, "output.preview", force, io::is_own_png);
}

void require_writable(const Subjob& subjob) {
  io::require_writable(real_path(subjob.output) += partial_extension);
  if (!subjob.preview.empty()) io::require_writable(real_path(subjob.preview) += new_extension);
}

}  // namespace nufft::run
