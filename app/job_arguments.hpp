#pragma once

#include <vector>

#include "command.hpp"
#include "run/job.hpp"

namespace nufft::app {

/// CONFIG, --set, --backend, --quiet and --dry-run, which `run` and `check` share.
std::vector<Parameter> job_parameters();
run::Job load_job(const Arguments& arguments);

}  // namespace nufft::app
