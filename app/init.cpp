// nufft init FILE...

#include <fmt/format.h>

#include "command.hpp"
#include "fields/field.hpp"
#include "listing.hpp"
#include "nufft/errors.hpp"

namespace nufft::app {
namespace {

namespace fs = std::filesystem;

ExitStatus print_starter(const Arguments& arguments) {
  std::vector<ListedFile> files;
  for (const std::string& name : arguments.all("FILE")) {
    const fs::path file = fs::absolute(name);
    files.push_back({file, io::list_file(file)});
  }
  for (const Starter starter : all_fields().starters) {
    const std::optional<StarterText> config = starter(files);
    if (!config) continue;
    for (const auto& [file, listing] : files) {
      for (const std::string& line : listing_lines(file, listing)) fmt::print("# {}\n", line);
    }
    fmt::print("#\n# The datasets below were picked by name and shape: check them.\n\n{}",
               config->text());
    return ExitStatus::done;
  }
  throw InputError("these files do not make one job together; give one at a time");
}

Command make_init() {
  return {.name = "init",
          .summary = "Print a starter config for the datasets in a file",
          .parameters = {{.name = "FILE",
                          .help = "A data file; `nufft info` lists the formats",
                          .required = true,
                          .repeatable = true}},
          .examples = {"nufft init scan.h5 > config.toml"},
          .run = print_starter};
}

const CommandRegistration init_command(make_init);

}  // namespace
}  // namespace nufft::app
