// The keys of [compute].

#pragma once

#include <vector>

#include "config/config.hpp"
#include "nufft/options.hpp"

namespace nufft {

inline const Keys compute_keys{"compute.backend", "compute.threads", "compute.devices",
                               "compute.memory_limit", "compute.deterministic"};

/// `Compute::device` is the first that is listed.
Compute read_compute(Config& config);
/// Empty where the config lists none.
std::vector<int> read_devices(Config& config);

}  // namespace nufft
