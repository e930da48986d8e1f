#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <vector>

#include "command.hpp"
#include "example_configs.hpp"
#include "fields/field.hpp"
#include "io/posix_file.hpp"
#include "nufft/errors.hpp"

namespace nufft::app {
namespace {

namespace fs = std::filesystem;

bool holds(const fs::path& file, std::string_view text) {
  if (!fs::is_regular_file(file) || fs::file_size(file) != text.size()) return false;
  std::ifstream stream(file, std::ios::binary);
  return std::string(std::istreambuf_iterator<char>(stream), {}) == text;
}

/// As a shell takes it.
std::string for_shell(const fs::path& path) {
  std::string text = path.string();
  if (text.find_first_of(" \t\n'\"\\$`&|;<>()*?[]{}~#!") == text.npos) return text;
  std::string result = "'";
  for (const char letter : text) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

ExitStatus write_example(const Arguments& arguments) {
  const std::string name = arguments.text("NAME");
  const Example& example = *std::ranges::find(all_fields().examples, name, &Example::name);
  const std::string_view text =
      std::ranges::find(example_configs, name, &ExampleConfig::name)->text;
  const fs::path folder = arguments.text("DIR");
  const fs::path config = folder / "config.toml";
  const fs::path data = folder / example.data_file;
  if (!arguments.has("--force") && !holds(config, text)) {
    for (const fs::path& file : {config, data}) {
      if (!fs::exists(file)) continue;
      throw InputError(fmt::format("{} exists; choose another folder, or use --force to replace it",
                                   file.string()));
    }
  }

  io::make_folders(fs::absolute(folder));
  io::replace_file(fs::absolute(config), fs::path(config) += ".nufft-new", text);
  const fs::path unfinished = fs::path(data) += ".nufft-new";
  example.write_data(fs::absolute(unfinished));
  io::rename_durably(unfinished, fs::absolute(data));
  std::fputs(printable(fmt::format("Wrote {} and {}. Now:\n  nufft run {}\n", config.string(),
                                   data.string(), for_shell(config)))
                 .c_str(),
             stdout);
  return ExitStatus::done;
}

Command make_example() {
  std::vector<std::string> names;
  for (const Example& example : all_fields().examples) names.push_back(example.name);
  std::ranges::sort(names);
  return {"example",
          "Write a config and simulated data to try it on",
          {{.name = "NAME", .help = "Which example", .choices = names, .required = true},
           {.name = "DIR", .help = "The folder to write to", .required = true},
           {.name = "--force", .help = "Replace files that are there"}},
          {"nufft example mri demo && nufft run demo/config.toml", "nufft example series star"},
          write_example};
}

const CommandRegistration example_command(make_example);

}  // namespace
}  // namespace nufft::app
