#include "run/output/identity.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <charconv>
#include <set>
#include <sstream>

#include "config/config.hpp"
#include "config/paths.hpp"
#include "core/text.hpp"
#include "nufft/errors.hpp"

namespace nufft::run {
namespace {

/// As one line of UTF-8.
std::string spelled(const std::filesystem::path& file) {
  std::string line;
  for (const char letter : valid_utf8(file.string()))
    line += letter == '\n' ? "\\x0a" : std::string(1, letter);
  return line;
}

/// The reverse, for a name that did not hold such an escape itself.
std::string unspelled(std::string line) {
  for (std::size_t at = 0; (at = line.find("\\x", at)) != line.npos; ++at) {
    const std::string digits = line.substr(at + 2, 2);
    int byte = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16);
    if (byte == '\n' || byte >= 0x80) line.replace(at, 4, 1, static_cast<char>(byte));
  }
  return line;
}

std::string stamp(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "- - " + spelled(file);
  return fmt::format("{} {}.{:09} {}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, spelled(file));
}

std::optional<Config> parse_stored(const std::string& text) {
  try {
    // Format 1 stored the bytes of a name as they were.
    return Config::parse(valid_utf8(text, R"(\\x)"), "", {});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_config(const std::string& text) { return parse_stored(text).has_value(); }

std::string stamp_files(std::vector<std::filesystem::path> files) {
  for (std::filesystem::path& file : files) file = beneath("/", std::filesystem::absolute(file));
  std::string lines;
  for (const auto& file : std::set(files.begin(), files.end())) lines += stamp(file) + '\n';
  return lines;
}

std::optional<std::string> config_change(const std::string& before, const std::string& now) {
  if (before == now) return std::nullopt;
  const std::optional<Config> stored = parse_stored(before);
  if (!stored) return "the config has changed";
  std::vector<std::string> keys = stored->differences(Config::parse(now, "", {}));
  // A job may go on with the cores, cards and memory of another machine.
  for (const char* key : {"compute.threads", "compute.devices", "compute.memory_limit"})
    std::erase(keys, key);
  if (keys.empty()) return std::nullopt;
  return fmt::format("the config has changed ({})", fmt::join(keys, ", "));
}

std::optional<std::string> input_change(const std::string& inputs) {
  std::istringstream lines(inputs);
  for (std::string line; std::getline(lines, line);) {
    const std::string file = line.substr(line.find(' ', line.find(' ') + 1) + 1);
    if (stamp(file) != valid_utf8(line) && stamp(unspelled(file)) != line)
      return fmt::format("the input {} has changed", file);
  }
  return std::nullopt;
}

void require_unchanged(const std::optional<std::string>& change, const std::string& what) {
  if (!change) return;
  throw InputError(fmt::format(
      "cannot resume {}: {} since it was begun; undo that, or run without --resume to start again",
      what, *change));
}

}  // namespace nufft::run
