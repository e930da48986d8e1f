#include "fields/sar/starter.hpp"

#include <fmt/format.h>

#include "io/roles.hpp"

namespace nufft::sar {

std::optional<StarterText> starter_config(std::span<const ListedFile> files) {
  const auto& [file, listing] = files.front();
  const auto roles = io::guess_radar(file, listing);
  if (files.size() > 1 || !roles) return std::nullopt;
  StarterText config;
  config.line(R"(task = "backproject")");
  config.input(file);
  config.line("values = " + toml_text(roles->values), "[pulses, frequencies]");
  config.line("frequencies = " + toml_text(roles->frequencies), "In hertz.");
  config.line("positions = " + toml_datasets(roles->positions), "Of the antenna, in metres.");
  if (roles->reference_range)
    config.line("reference_range = " + toml_text(*roles->reference_range), "In metres.");
  config.table("image", "Where the pixels are, in metres: set your own.");
  for (const char* axis : {"x", "y"})
    config.line(fmt::format("{} = {{ start = -32.0, step = 0.25, count = 256 }}", axis));
  config.output(file);
  return config;
}

}  // namespace nufft::sar
