#include "progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace nufft::app {
namespace {

constexpr const char* clear_line = "\r\x1b[K";

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string format_duration(double seconds) {
  if (seconds < 0.01) return fmt::format("{:.1f} ms", seconds * 1e3);
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1e3);
  if (seconds < 100) return fmt::format("{:.2f} s", seconds);
  const long long whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

ProgressDisplay::ProgressDisplay()
    : on_terminal_(isatty(STDERR_FILENO) != 0), next_seconds_(on_terminal_ ? 0 : 1) {}

ProgressDisplay::~ProgressDisplay() {
  if (has_bar_) std::fputs(clear_line, stderr);
}

void ProgressDisplay::show(const run::Progress& progress) {
  const double seconds = elapsed_.seconds();
  const double advance = progress.done - progress.skipped;
  if (seconds < next_seconds_ || advance < 1e-9) return;
  // A log gets its lines ever more slowly, down to one a minute.
  next_seconds_ = seconds + (on_terminal_ ? 0.1 : std::min(seconds, 60.0));

  const double items = progress.items / seconds;
  const std::string figures = fmt::format(
      "{:3.0f}%  {:.{}f} items/s  {}/s  {} left", std::floor(100 * progress.done + 1e-9), items,
      items < 10 ? 2 : 0, format_bytes(progress.bytes / seconds),
      format_duration(seconds * std::max(1 - progress.done, 0.0) / advance));
  if (!on_terminal_) {
    std::fputs(fmt::format("nufft: {}\n", figures).c_str(), stderr);
    return;
  }
  constexpr std::size_t bar_columns = 24;
  const auto filled = std::min(static_cast<std::size_t>(progress.done * bar_columns), bar_columns);
  const std::string line =
      fmt::format("[{:<{}}] {}", std::string(filled, '#'), bar_columns, figures);
  std::fputs((clear_line + line.substr(0, terminal_columns() - 1)).c_str(), stderr);
  has_bar_ = true;
}

}  // namespace nufft::app
