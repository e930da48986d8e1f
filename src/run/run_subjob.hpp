#pragma once

#include <future>

#include "run/run.hpp"
#include "run/scheduling/process_devices.hpp"

namespace nufft::run {

/// Makes one result, with all the ranks that share the devices. Progress is that of this subjob, on
/// the root. On return the devices are free again, while the file may still be on its way to the
/// disk.
std::future<SubjobReport> run_subjob(const Job& job, const Subjob& subjob, ProcessDevices& devices,
                                     const RunOptions& options, const ProgressListener& listener);

}  // namespace nufft::run
