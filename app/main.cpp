#include <fmt/format.h>
#include <hdf5.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>

#include "command.hpp"
#include "core/build_info.hpp"
#include "fields/field.hpp"
#include "nufft/errors.hpp"
#include "run/scheduling/ranks.hpp"

namespace nufft::app {
namespace {

constexpr const char* overview = R"(Examples:
  nufft example mri demo         Simulate a scan, with a config for it
  nufft run demo/config.toml     Reconstruct it
  nufft init scan.h5 > job.toml  Start a config for your own data
  nufft run job.toml --set transform.tolerance=1e-9 --backend cpu

'nufft COMMAND --help' tells more. Exit status: 0 done; 1 a check failed, or some files of a batch
did; 2 bad usage, config or input; 3 out of memory or disk, or no such device; 130 interrupted.)";

std::vector<Command (*)()>& registry() {
  static std::vector<Command (*)()> makers;
  return makers;
}

void add_command(CLI::App& program, const Command& command) {
  CLI::App* parser = program.add_subcommand(command.name, command.summary);
  parser->footer(fmt::format("Examples:\n  {}", fmt::join(command.examples, "\n  ")));
  for (const Parameter& parameter : command.parameters) {
    if (parameter.name.starts_with('-') && parameter.value.empty()) {
      parser->add_flag(parameter.name, parameter.help)->disable_flag_override();
      continue;
    }
    CLI::Option* option = parser->add_option(parameter.name, CLI::callback_t{}, parameter.help);
    option->type_name(parameter.value)->required(parameter.required);
    if (parameter.repeatable) option->take_all();
    if (parameter.repeatable && !parameter.name.starts_with('-'))
      option->expected(1, -1)->allow_extra_args();
    if (!parameter.choices.empty()) option->check(CLI::IsMember(parameter.choices));
  }
}

Arguments collect(const CLI::App& parser, const Command& command) {
  Arguments arguments;
  for (const Parameter& parameter : command.parameters) {
    const CLI::Option* option = parser.get_option(parameter.name);
    if (option->count() > 0) arguments.given[parameter.name] = option->results();
  }
  return arguments;
}

ExitStatus run_program(int count, char** words) {
  all_fields();  // Their formats must be known before any file is opened.
  std::vector<Command> commands;
  for (const auto make : registry()) commands.push_back(make());
  std::ranges::sort(commands, {}, &Command::name);

  CLI::App program("Non-uniform FFTs on GPUs and CPUs, to a tolerance that is kept.", "nufft");
  program.set_version_flag(
      "--version", fmt::format("nufft {}{}{}", version_text, built_with_cuda ? " +CUDA" : "",
                               run::built_with_mpi ? " +MPI" : ""));
  program.require_subcommand(0, 1);
  for (const Command& command : commands) add_command(program, command);
  program.footer(overview);
  try {
    program.parse(count, words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return ExitStatus::done;
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw InputError(fmt::format("{}; see 'nufft {}--help'", error.what(),
                                 chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  for (const Command& command : commands) {
    const CLI::App* parser = program.get_subcommand(command.name);
    if (parser->parsed()) return command.run(collect(*parser, command));
  }
  std::fputs(program.help().c_str(), stderr);
  return ExitStatus::bad_input;
}

}  // namespace

CommandRegistration::CommandRegistration(Command (*make)()) { registry().push_back(make); }

}  // namespace nufft::app

int main(int count, char** words) {
  // A limit on file sizes is then an error like a full disk, not the end of the process.
  std::signal(SIGXFSZ, SIG_IGN);
  // HDF5 crashes in its own tidying at exit once a full disk has kept a file from closing.
  H5dont_atexit();
  try {
    return static_cast<int>(nufft::app::run_program(count, words));
  } catch (...) {
    return static_cast<int>(nufft::app::report_current_exception());
  }
}
