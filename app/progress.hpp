#pragma once

#include <string>

#include "core/stopwatch.hpp"
#include "run/run.hpp"

namespace nufft::app {

/// Such as "12 ms", "3.4 s" or "2 h 05 min".
std::string format_duration(double seconds);

/// Progress on standard error: a bar on a terminal, and else a line now and then.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  /// Takes the bar away.
  ~ProgressDisplay();

  void show(const run::Progress& progress);

 private:
  bool on_terminal_;
  bool has_bar_ = false;
  Stopwatch elapsed_;
  double next_seconds_;
};

}  // namespace nufft::app
