#pragma once

#include "run/scheduling/ranks.hpp"

namespace nufft::app {

/// `Ranks::join`, with a word of advice where MPI waits for ever or ends the process. Call it
/// before any thread is started.
run::Ranks join_ranks(const run::StopFlag& stop);

}  // namespace nufft::app
