#include <fmt/format.h>

#include <cstdio>

#include "command.hpp"
#include "job/failure.hpp"

namespace nufft::app {

void print_message(std::string_view kind, std::string_view message) {
  std::string line = fmt::format("nufft: {}: ", kind);
  // Names from files and configs must not steer the terminal.
  for (const char letter : message) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_control = (code < ' ' && letter != '\n') || code == 0x7f;
    line += is_control ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  line += '\n';
  std::fflush(stdout);
  std::fputs(line.c_str(), stderr);
}

ExitStatus report_current_exception() noexcept {
  using Kind = job::Failure::Kind;
  try {
    const job::Failure failure = job::Failure::current();
    print_message(failure.kind == Kind::interrupted ? "interrupted" : "error", failure.message);
    if (failure.kind == Kind::input) return ExitStatus::bad_input;
    if (failure.kind == Kind::resource) return ExitStatus::no_resource;
    return failure.kind == Kind::interrupted ? ExitStatus::interrupted : ExitStatus::failed;
  } catch (...) {
    std::fputs("nufft: error: out of memory\n", stderr);
    return ExitStatus::no_resource;
  }
}

}  // namespace nufft::app
