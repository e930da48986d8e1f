// nufft init FILE

#include <fmt/format.h>

#include <algorithm>

#include "command.hpp"
#include "io/roles.hpp"
#include "config/config.hpp"
#include "listing.hpp"

namespace nufft::app {
namespace {

namespace fs = std::filesystem;

/// A line of the config, with its comment in a column.
void print_line(std::string_view code, std::string_view comment) {
  std::string text = printable(comment);
  std::ranges::replace(text, '\n', ' ');
  fmt::print("{:<30}  # {}\n", code, text);
}

std::string toml_text(const std::string& text) { return format_value(text); }

/// One name, or a list of them. A .npy file has no names, and "/" stands for all of it.
std::string datasets(const std::vector<std::string>& names) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const std::string& name : names) texts.push_back(toml_text(name.empty() ? "/" : name));
  return texts.size() == 1 ? texts.front() : fmt::format("[{}]", fmt::join(texts, ", "));
}

void print_input_head(const fs::path& file) {
  fmt::print("\n[input]\n");
  print_line("file = " + toml_text(file.string()), "A glob or a list makes a batch of files.");
}

void print_output(const fs::path& file) {
  fmt::print("\n[output]\n");
  print_line("file = " + toml_text(file.stem().string() + "_result.h5"),
             "Relative to this config.");
  print_line("preview = " + toml_text(file.stem().string() + "_result.png"), "Optional.");
}

void print_inputs(const fs::path& file, const io::TransformRoles& roles) {
  print_input_head(file);
  if (!roles.points.empty()) {
    print_line("points = " + datasets(roles.points), "Coordinate a drives axis a of the modes.");
  } else if (!roles.coordinates) {
    print_line(R"(points = "CHOOSE")", R"([M, d]. From another file: "traj.h5:/k" or "traj.npy".)");
  }
  if (roles.values.empty()) {
    print_line(R"(values = "CHOOSE")", R"([batch..., M]. From another file: "scan.h5:/data".)");
  } else {
    print_line("values = " + datasets(roles.values),
               roles.points.empty() && roles.coordinates
                   ? "The records supply the points too."
                   : "[batch..., M]; for type2, [batch..., modes...].");
  }
  if (roles.weights) print_line("weights = " + toml_text(*roles.weights), "Optional.");
  if (!roles.objection.empty()) print_line("", "To settle: " + roles.objection);
}

void print_units(const std::vector<io::Extent>& extents) {
  std::vector<std::string> ranges;
  ranges.reserve(extents.size());
  for (const auto& [least, most] : extents)
    ranges.push_back(fmt::format("{:.6g} to {:.6g}", least + 0.0, most + 0.0));
  print_line(R"(units = "CHOOSE")", ranges.empty() ? "The period of a coordinate:"
                                                   : fmt::format("The coordinates range from {}.",
                                                                 fmt::join(ranges, ", ")));
  print_line("", R"("radians": the period is 2 pi, as from -3.14 to 3.14.)");
  print_line("", R"("cycles": the period is 1, as from -0.5 to 0.5.)");
  print_line("", R"("cycles-per-fov": the period is N, the number of modes.)");
  print_line("# spacing = 0.002",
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

void print_transform_job(const fs::path& file, const io::TransformRoles& roles) {
  print_line(R"(task = "type1")", R"(Or "type2", "type3", "inverse".)");
  print_inputs(file, roles);
  fmt::print("\n[transform]\n");
  const std::vector<io::Extent> extents = roles.coordinates
                                              ? io::coordinate_extents(*roles.coordinates->array)
                                              : std::vector<io::Extent>{};
  if (roles.modes.empty()) {
    print_line("modes = " + format_shape(starter_modes(extents)),
               "The size of the result: set your own.");
  } else {
    print_line("modes = " + format_shape(roles.modes), "The encoded matrix of the file's header.");
  }
  print_units(extents);
  print_line("tolerance = 1e-5", "The most relative l2 error against the exact sum.");
  if (roles.has_stored_weights) print_line("", "The trajectory's last column gives the weights.");
  if (!roles.weights && !roles.has_stored_weights) print_line(R"(# density = "pipe-menon")", "Estimates density weights.");
  print_output(file);
  print_line(R"(# combine = "rss")", "Root sum of squares over the last batch axis.");
}

void print_radar_job(const fs::path& file, const io::RadarRoles& roles) {
  fmt::print("task = \"backproject\"\n");
  print_input_head(file);
  print_line("values = " + toml_text(roles.values), "[pulses, frequencies]");
  print_line("frequencies = " + toml_text(roles.frequencies), "In hertz.");
  print_line("positions = " + datasets(roles.positions), "Of the antenna, in metres.");
  if (roles.reference_range) {
    print_line("reference_range = " + toml_text(*roles.reference_range), "In metres.");
  }
  fmt::print("\n");
  print_line("[image]", "Where the pixels are, in metres: set your own.");
  for (const char* axis : {"x", "y"}) {
    fmt::print("{} = {{ start = -32.0, step = 0.25, count = 256 }}\n", axis);
  }
  print_output(file);
}

ExitStatus run(const Arguments& arguments) {
  const fs::path file = fs::absolute(arguments.text("FILE"));
  const io::FileListing listing = io::list_file(file);
  for (const std::string& line : listing_lines(file, listing)) fmt::print("# {}\n", line);
  fmt::print("#\n# The datasets below were picked by name and shape: check them.\n\n");
  if (const auto radar = io::guess_radar(file, listing)) {
    print_radar_job(file, *radar);
  } else {
    print_transform_job(file, io::guess_transform(file, listing));
  }
  return ExitStatus::done;
}

Command make_init() {
  return {.name = "init",
          .summary = "Print a starter config for the datasets in a file",
          .parameters = {{.name = "FILE",
                          .help = "A data file; `nufft info` lists the formats",
                          .required = true}},
          .examples = {"nufft init scan.h5 > config.toml"},
          .run = run};
}

const CommandRegistration registered(make_init);

}  // namespace
}  // namespace nufft::app
