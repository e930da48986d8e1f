#pragma once

#include <optional>

#include <cstdint>

#include "nufft/inverse.hpp"
#include "plan/planner.hpp"

namespace nufft {

/// All that the inverse decides before it allocates.
struct InverseDesign {
  Design transform{};
  std::optional<Design> toeplitz{};  ///< Where the normal operator is applied as a convolution.
  double memory_bytes = 0;           ///< An upper estimate, with the transform's.
};

/// `workload.batch` counts images; `coils` is 0 without maps. Toeplitz embedding is chosen where it
/// fits and repays its set-up within the iterations. Throws as `choose_design` does.
InverseDesign choose_inverse_design(const Options& options, const SolverOptions& solver,
                                    const Workload& workload, std::int64_t coils,
                                    const Hardware& hardware, double available_bytes);

}  // namespace nufft
