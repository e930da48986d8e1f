#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "math/coordinates.hpp"
#include "nufft/options.hpp"
#include "nufft/plan.hpp"
#include "plan/cost_model.hpp"
#include "plan/error_model.hpp"
#include "plan/grid_plan.hpp"
#include "plan/hardware.hpp"

namespace nufft {

/// The range of tolerances that a plan promises. A looser one, up to 1, is planned as the loosest.
inline constexpr double loosest_tolerance = 1e-1;
constexpr double tightest_tolerance(bool is_double) { return is_double ? 1e-13 : 1e-6; }

/// Throws an InputError that names the first option out of range.
void validate(const Options& options, bool is_double);

/// The map of each of the caller's coordinates, from `units`, `spacing` and `origin`.
std::array<CoordinateMap, max_dimensions> coordinate_maps(const Options& options);

/// The least even number from `least` on whose odd part is under 512 and has no prime factor above
/// 7: the sizes at which both FFT libraries are fast. They lie at most 7% apart. Beyond 2^24
/// the odd part may be larger, and they lie at most 5% apart.
std::int64_t next_fft_size(std::int64_t least);

/// A plan with its axes, but no width and no cells.
GridPlan outline(const Options& options);

/// All that is decided before anything is allocated.
struct Design {
  GridPlan grid{};
  bool gridding = true;  ///< False where the direct sum is cheaper, or was asked for.
  std::int64_t vectors_per_pass = 1;
  double memory_bytes = 0;  ///< An upper estimate of what the transform holds on its device.
};

/// The cheapest width and fine grid that keep the tolerance within `available_bytes`. It is quick,
/// allocates nothing, and depends on the number of points only through its power of two. Throws an
/// InputError with the best tolerance that can be met, or a ResourceError with the bytes needed.
Design choose_design(const Options& options, const Workload& workload, const Hardware& hardware,
                     double available_bytes);

/// Whether the tolerance and any forced width lie in the range of this precision.
bool is_within_precision(const Options& options, bool is_double);
/// Whether some design keeps the tolerance in this precision, given memory enough.
bool can_keep_tolerance(const Options& options, bool is_double);

/// Gridding by this plan, with as many vectors to a pass as pay and fit, but at least one.
Design design_for_grid(const GridPlan& plan, const Workload& workload, const Hardware& hardware,
                       double available_bytes);

/// A design in the caller's axes. `workspace_bytes` is left at 0.
PlanInfo describe(const Design& design, const Options& options, const Hardware& hardware);

}  // namespace nufft
