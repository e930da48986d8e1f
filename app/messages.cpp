#include <fmt/format.h>

#include <cstdio>

#include "command.hpp"

namespace nufft::app {

void print_row(std::string_view label, std::string_view text) {
  std::fputs(fmt::format("{:<9} {}\n", label, printable(text)).c_str(), stdout);
}

void print_message(std::string_view kind, std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("nufft: {}: {}\n", kind, printable(message)).c_str(), stderr);
}

ExitStatus report_failure(const run::Failure& failure) {
  using Kind = run::Failure::Kind;
  print_message(failure.kind == Kind::interrupted ? "interrupted" : "error", failure.message);
  if (failure.kind == Kind::input) return ExitStatus::bad_input;
  if (failure.kind == Kind::resource) return ExitStatus::no_resource;
  return failure.kind == Kind::interrupted ? ExitStatus::interrupted : ExitStatus::failed;
}

ExitStatus report_current_exception() noexcept {
  try {
    return report_failure(run::Failure::current());
  } catch (...) {
    std::fputs("nufft: error: out of memory\n", stderr);
    return ExitStatus::no_resource;
  }
}

}  // namespace nufft::app
