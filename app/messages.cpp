#include <fmt/format.h>

#include <cstdio>

#include "command.hpp"

namespace nufft::app {

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_control = (code < ' ' && letter != '\n') || code == 0x7f;
    result += is_control ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result;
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
