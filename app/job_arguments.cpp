#include "job_arguments.hpp"

#include "fields/field.hpp"

namespace nufft::app {

std::vector<Parameter> job_parameters() {
  return {{.name = "CONFIG", .help = "The job, as a TOML file", .required = true},
          {.name = "--set",
           .help = "Override a key of the config; may be repeated",
           .value = "TABLE.KEY=VALUE",
           .repeatable = true},
          {.name = "--backend",
           .help = "Override compute.backend",
           .value = "NAME",
           .choices = {"auto", "gpu", "cpu", "direct"}},
          {.name = "--quiet", .help = "Print only warnings and errors"},
          {.name = "--dry-run", .help = "Validate, print the plan and its memory, and stop"}};
}

run::Job load_job(const Arguments& arguments) {
  std::vector<std::string> overrides = arguments.all("--set");
  if (arguments.has("--backend")) {
    overrides.push_back("compute.backend=" + arguments.text("--backend"));
  }
  return run::read_job(Config::load(arguments.text("CONFIG"), overrides), all_fields().tasks);
}

}  // namespace nufft::app
