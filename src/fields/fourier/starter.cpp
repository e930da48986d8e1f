#include "fields/fourier/starter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/roles.hpp"

namespace nufft::fourier {
namespace {

namespace fs = std::filesystem;

void add_inputs(StarterText& config, const fs::path& file, const io::TransformRoles& roles) {
  config.input(file);
  if (!roles.points.empty()) {
    config.line("points = " + toml_datasets(roles.points),
                "Coordinate a drives axis a of the modes.");
  } else if (!roles.coordinates) {
    config.line(R"(points = "CHOOSE")",
                R"([M, d]. From another file: "traj.h5:/k" or "traj.npy".)");
  }
  if (roles.values.empty()) {
    config.line(R"(values = "CHOOSE")", R"([batch..., M]. From another file: "scan.h5:/data".)");
  } else {
    config.line("values = " + toml_datasets(roles.values),
                roles.points.empty() && roles.coordinates
                    ? "The records supply the points too."
                    : "[batch..., M]; for type2, [batch..., modes...].");
  }
  if (roles.weights) config.line("weights = " + toml_text(*roles.weights), "Optional.");
  if (!roles.objection.empty()) config.line("", "To settle: " + roles.objection);
}

void add_units(StarterText& config, const std::vector<io::Extent>& extents) {
  std::vector<std::string> ranges;
  ranges.reserve(extents.size());
  for (const auto& [least, most] : extents)
    ranges.push_back(fmt::format("{:.6g} to {:.6g}", least + 0.0, most + 0.0));
  config.line(R"(units = "CHOOSE")", ranges.empty() ? "The period of a coordinate:"
                                                    : fmt::format("The coordinates range from {}.",
                                                                  fmt::join(ranges, ", ")));
  config.line("", R"("radians": the period is 2 pi, as from -3.14 to 3.14.)");
  config.line("", R"("cycles": the period is 1, as from -0.5 to 0.5.)");
  config.line("", R"("cycles-per-fov": the period is N, the number of modes.)");
  config.line("# spacing = 0.002",
              "In place of units, for such as 1/m or days: the step between modes.");
}

/// A coordinate that is always 0, as kz is in BART's 2D trajectories, gets a single mode.
Shape starter_modes(const std::vector<io::Extent>& extents) {
  if (extents.empty()) return {256, 256};
  Shape modes;
  for (const auto& [least, most] : extents) modes.push_back(least == 0 && most == 0 ? 1 : 256);
  if (std::ranges::count(modes, 256) == 3) modes.assign(3, 64);
  return modes;
}

}  // namespace

std::optional<StarterText> starter_config(std::span<const ListedFile> files) {
  if (files.size() > 1) return std::nullopt;
  const fs::path& file = files.front().path;
  const io::TransformRoles roles = io::guess_transform(file, files.front().listing);
  StarterText config;
  config.line(R"(task = "type1")", R"(Or "type2", "type3", "inverse".)");
  add_inputs(config, file, roles);
  config.table("transform");
  const std::vector<io::Extent> extents = roles.coordinates
                                              ? io::coordinate_extents(*roles.coordinates->array)
                                              : std::vector<io::Extent>{};
  if (roles.modes.empty()) {
    config.line("modes = " + format_shape(starter_modes(extents)),
                "The size of the result: set your own.");
  } else {
    config.line("modes = " + format_shape(roles.modes), "The encoded matrix of the file's header.");
  }
  add_units(config, extents);
  config.line("tolerance = 1e-5", "The most relative l2 error against the exact sum.");
  if (roles.has_stored_weights) config.line("", "The trajectory's last column gives the weights.");
  if (!roles.weights && !roles.has_stored_weights)
    config.line(R"(# density = "pipe-menon")", "Estimates density weights.");
  config.output(file);
  config.line(R"(# combine = "rss")", "Root sum of squares over the last batch axis.");
  return config;
}

}  // namespace nufft::fourier
