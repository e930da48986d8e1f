#pragma once

#include "run/run.hpp"

namespace nufft::app {

/// Prints what ran, how, for how long, and what it wrote; or for a dry run, what would.
void print_summary(const run::Job& job, const run::JobReport& report, bool dry_run, double seconds);

}  // namespace nufft::app
