#pragma once

#include "job/run.hpp"

namespace nufft::app {

/// Prints what ran, how, for how long, and what it wrote; or for a dry run, what would.
void print_summary(const job::Job& job, const job::JobReport& report, bool dry_run, double seconds);

}  // namespace nufft::app
