#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "run/failure.hpp"

namespace nufft::app {

enum class ExitStatus {
  done = 0,
  failed = 1,  ///< A check failed, or some files of a batch did.
  bad_input = 2,
  no_resource = 3,  ///< Out of memory or disk, or no such device.
  interrupted = 130,
};

struct Parameter {
  std::string name;  ///< "CONFIG" for a positional argument, or "--json".
  std::string help;
  std::string value{};                 ///< Such as "FILE" for an option that takes one.
  std::vector<std::string> choices{};  ///< All that the value may be; empty for anything.
  bool required = false;
  bool repeatable = false;
};

/// What the command line gave, by each Parameter's name.
struct Arguments {
  std::map<std::string, std::vector<std::string>> given;

  [[nodiscard]] bool has(const std::string& name) const { return given.contains(name); }
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const {
    return has(name) ? given.at(name) : std::vector<std::string>{};
  }
  [[nodiscard]] std::string text(const std::string& name, const std::string& fallback = "") const {
    return has(name) ? given.at(name).back() : fallback;
  }
};

/// One command of the program. `main` turns what it throws into a message and an exit status.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;
  std::vector<std::string> examples;  ///< Whole command lines, for --help.
  std::function<ExitStatus(const Arguments&)> run;
};

/// Each command's file adds it to the program with one constant of this type.
struct CommandRegistration {
  explicit CommandRegistration(Command (*make)());
};

/// Prints a line of a summary on standard output, with the label in a column of its own.
void print_row(std::string_view label, std::string_view text);
/// Prints "nufft: KIND: MESSAGE" on standard error, where KIND is such as "warning".
void print_message(std::string_view kind, std::string_view message);

/// Prints the error, and gives the status that goes with it.
ExitStatus report_failure(const run::Failure& failure);
/// The same within a catch block.
ExitStatus report_current_exception() noexcept;

}  // namespace nufft::app
