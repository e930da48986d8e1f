#pragma once

#include <cstdint>
#include <optional>

#include "nufft/inverse.hpp"
#include "plan/planner.hpp"

namespace nufft {

/// What an encoding has beside its transform, as far as that decides its design.
struct EncodingSize {
  std::int64_t coils = 0;  ///< 0 without maps.
  std::int64_t map_sets = 1;
  Shape coarse_grid{};            ///< Of maps that are interpolated; empty for whole ones.
  bool maps_are_in_host = false;  ///< Someone else keeps them there, so the device need not.
  std::int64_t segments = 0;      ///< Of off-resonance; 0 without.
  std::int64_t field_maps = 0;
  std::int64_t times = 0;
  enum class Solver { none, least_squares, proximal } solver = Solver::least_squares;
  bool may_take_turns = true;  ///< Whether the coils may go a few at a time.
};

/// All that the inverse decides before it allocates.
struct InverseDesign {
  Design transform{};
  std::optional<Design> toeplitz{};  ///< Where the normal operator is applied as a convolution.
  std::int64_t coils_per_pass = 1;
  bool holds_maps = true;   ///< All of them on the device, and not only those of a pass.
  double memory_bytes = 0;  ///< An upper estimate, with the transform's.
};

/// The options of the transform within an encoding, which may have to share the tolerance.
Options transform_options(Options options, bool has_segments, bool is_double);

/// `workload.batch` counts images. Toeplitz embedding is chosen where it fits and repays its set-up
/// within the iterations. Coils go in turns where they do not fit at once. Throws as
/// `choose_design` does.
InverseDesign choose_inverse_design(const Options& options, const SolverOptions& solver,
                                    const Workload& workload, const EncodingSize& size,
                                    const Hardware& hardware, double available_bytes);

}  // namespace nufft
