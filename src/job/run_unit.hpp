#pragma once

#include <future>

#include "job/crew.hpp"
#include "job/run.hpp"

namespace nufft::job {

/// Makes one result, with all of the crew's ranks. Progress is that of this unit, on the root.
/// On return the crew is free again, while the file may still be on its way to the disk.
std::future<Report> run_unit(const Job& job, const Unit& unit, Crew& crew,
                             const RunOptions& options, const ProgressListener& listener);

}  // namespace nufft::job
