#include "fields/sar/starter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/sar/map/crs.hpp"
#include "fields/sar/map/terrain.hpp"
#include "io/roles.hpp"

namespace nufft::sar {
namespace {

StarterText cphd_starter(const ListedFile& file, const ListedFile* terrain) {
  StarterText config;
  config.line(R"(task = "backproject")");
  config.input(file.path);
  if (file.listing.datasets.size() > 1) {
    config.line("# channel = " + toml_text(file.listing.datasets.back().dataset.substr(1)),
                "The reference channel by default.");
  }
  config.line(terrain != nullptr ? "heights = " + toml_text(terrain->path.string())
                                 : R"(# heights = "terrain.tif")",
              "A terrain model; else the height of the scene's centre.");
  config.table("transform");
  config.line("tolerance = 1e-3", "The error is 60 dB below the image.");
  config.output(file.path, map_obstacle().empty() ? ".tif" : ".h5");
  config.line(R"(values = "amplitude")", R"(Or "complex".)");
  return config;
}

}  // namespace

std::optional<StarterText> starter_config(std::span<const ListedFile> files) {
  const auto& [file, listing] = files.front();
  const auto is_cphd = [](const ListedFile& one) { return one.listing.format.starts_with("CPHD"); };
  if (files.size() == 1 && is_cphd(files[0])) return cphd_starter(files[0], nullptr);
  for (std::size_t first = 0; first < 2 && files.size() == 2; ++first) {
    if (is_cphd(files[first]) && files[1 - first].listing.format == terrain_format.name)
      return cphd_starter(files[first], &files[1 - first]);
  }
  const auto roles = io::guess_radar(file, listing);
  const auto is_alike = [&](const ListedFile& other) {
    const auto own = io::guess_radar(other.path, other.listing);
    return own && own->values == roles->values;
  };
  if (!roles || !std::ranges::all_of(files, is_alike)) return std::nullopt;
  StarterText config;
  config.line(R"(task = "backproject")");
  config.input(files, "Their pulses make one aperture.");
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
