#include "job/identity.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <set>
#include <sstream>

#include "job/config.hpp"
#include "job/globs.hpp"
#include "nufft/errors.hpp"

namespace nufft::job {
namespace {

std::string stamp(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "- - " + file.string();
  return fmt::format("{} {}.{:09} {}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, file.string());
}

}  // namespace

std::string stamp_files(std::vector<std::filesystem::path> files) {
  for (std::filesystem::path& file : files) file = beneath("/", std::filesystem::absolute(file));
  std::string lines;
  for (const auto& file : std::set(files.begin(), files.end())) lines += stamp(file) + '\n';
  return lines;
}

std::optional<std::string> config_change(const std::string& before, const std::string& now) {
  if (before == now) return std::nullopt;
  std::vector<std::string> keys;
  try {
    keys = Config::parse(before, "", {}).differences(Config::parse(now, "", {}));
  } catch (const InputError&) {
    return "the config has changed";
  }
  // A job may go on with the cores and cards of another machine.
  std::erase(keys, "compute.threads");
  std::erase(keys, "compute.devices");
  if (keys.empty()) return std::nullopt;
  return fmt::format("the config has changed ({})", fmt::join(keys, ", "));
}

std::optional<std::string> input_change(const std::string& inputs) {
  std::istringstream lines(inputs);
  for (std::string line; std::getline(lines, line);) {
    const std::string file = line.substr(line.find(' ', line.find(' ') + 1) + 1);
    if (stamp(file) != line) return fmt::format("the input {} has changed", file);
  }
  return std::nullopt;
}

void require_unchanged(const std::optional<std::string>& change, const std::string& what) {
  if (!change) return;
  throw InputError(fmt::format(
      "cannot resume {}: {} since it was begun; undo that, or run without --resume to start again",
      what, *change));
}

}  // namespace nufft::job
