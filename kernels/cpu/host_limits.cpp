#include "cpu/host_limits.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "core/sizes.hpp"

namespace nufft::cpu {
namespace {

/// The number at the start of a file, or after the first word `key`. Empty for "max" too.
std::optional<std::int64_t> read_number(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::int64_t number = 0;
  if (file >> number) return number;
  return std::nullopt;
}

struct ControlGroup {
  std::string folder;
  bool is_version_2;
};

/// This process's groups for one controller, and all their ancestors. In a container only some of
/// these folders exist.
std::vector<ControlGroup> control_groups(const std::string& root, const std::string& controller) {
  std::vector<ControlGroup> groups;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {  // id:controller,controller:path
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string names = line.substr(first + 1, second - first - 1);
    const bool is_version_2 = names.empty();
    if (!is_version_2 && (',' + names + ',').find(',' + controller + ',') == std::string::npos) {
      continue;
    }
    const std::string mount = root + "/sys/fs/cgroup/" + (is_version_2 ? "" : controller);
    std::string path = line.substr(second + 1);
    for (; path.size() > 1 && path.front() == '/'; path.erase(path.rfind('/'))) {
      groups.push_back({mount + path, is_version_2});
    }
    groups.push_back({mount, is_version_2});
  }
  return groups;
}

}  // namespace

std::int64_t available_memory(const std::string& root) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  if (const auto kibibytes = read_number(root + "/proc/meminfo", "MemAvailable:")) {
    least = *kibibytes * 1024;
  }
  for (const auto& [folder, is_version_2] : control_groups(root, "memory")) {
    const std::string prefix = folder + "/memory.";
    const auto limit = read_number(prefix + (is_version_2 ? "max" : "limit_in_bytes"));
    if (!limit || *limit >= std::int64_t{1} << 60) continue;
    std::int64_t used =
        read_number(prefix + (is_version_2 ? "current" : "usage_in_bytes")).value_or(0);
    for (const std::string cache : {"inactive_file", "active_file"}) {
      used -= read_number(prefix + "stat", is_version_2 ? cache : "total_" + cache).value_or(0);
    }
    least = std::min(least, *limit - std::clamp<std::int64_t>(used, 0, *limit));
  }
  return least;
}

int core_quota(const std::string& root) {
  std::int64_t least = std::numeric_limits<int>::max();
  for (const auto& [folder, is_version_2] : control_groups(root, "cpu")) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (is_version_2) {
      std::ifstream(folder + "/cpu.max") >> quota >> period;
    } else {
      quota = read_number(folder + "/cpu.cfs_quota_us").value_or(0);
      period = read_number(folder + "/cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) least = std::min(least, divide_up(quota, period));
  }
  return static_cast<int>(least);
}

std::string processor_name(const std::string& root) {
  std::ifstream file(root + "/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace nufft::cpu
