#include "config/compute_keys.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <limits>

#include "core/sizes.hpp"
#include "plan/hardware.hpp"

namespace nufft {

namespace {

constexpr std::size_t most_devices = 64;

/// From "512MiB", "1.5 GB" or "2G" (binary, as Slurm has it); 0 for anything else.
double parse_bytes(std::string text) {
  std::erase(text, ' ');
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  double number = 0;
  const std::string unit(std::from_chars(text.data(), text.data() + text.size(), number).ptr);
  if (unit.empty() || unit == "b") return number;
  double binary = 1;
  double decimal = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    binary *= 1024;
    decimal *= 1000;
    if (unit == prefix || unit == prefix + "ib") return number * binary;
    if (unit == prefix + "b") return number * decimal;
  }
  return 0;
}

std::int64_t read_memory_limit(Config& config) {
  const std::string key = "compute.memory_limit";
  if (!config.has(key)) return 0;
  const double bytes = config.is_text(key) ? parse_bytes(config.text(key)) : config.number(key);
  if (!(bytes >= 1 && bytes <= 0x1p62)) {
    config.fail(key, R"(must be a size above zero, such as "512MiB" or "4GB")");
  }
  return static_cast<std::int64_t>(bytes);
}

}  // namespace

std::vector<int> read_devices(Config& config) {
  if (!config.has("compute.devices")) return {};
  const Shape devices = config.integers("compute.devices", 0, std::numeric_limits<int>::max());
  if (devices.size() > most_devices) {
    config.fail("compute.devices", fmt::format("may list {} at most", most_devices));
  }
  return {devices.begin(), devices.end()};
}

Compute read_compute(Config& config) {
  Compute compute{.backend =
                      config.choice<Backend>("compute.backend", {{"auto", Backend::automatic},
                                                                 {"gpu", Backend::gpu},
                                                                 {"cpu", Backend::cpu},
                                                                 {"direct", Backend::direct}})};
  if (config.has("compute.threads")) {
    compute.threads = static_cast<int>(config.integer("compute.threads", 0, max_threads));
  }
  if (const std::vector<int> devices = read_devices(config); !devices.empty())
    compute.device = devices.front();
  compute.memory_limit = read_memory_limit(config);
  compute.deterministic = config.flag("compute.deterministic", false);
  return compute;
}

}  // namespace nufft
