#pragma once

#include <cstdint>
#include <string>

#include "bench/bench.hpp"
#include "core/sizes.hpp"

namespace nufft::bench {

/// All but the random ones are in the order in which an instrument takes them: one readout after
/// another, such as a spoke, an arm or a disc.
enum class Pattern {
  random,       ///< Uniform.
  radial,       ///< Spokes through the centre.
  one_cell,     ///< Random, within a quarter of the spacing of the modes' own grid.
  spiral,       ///< Arms from the centre, where they are densest.
  stars,        ///< The same spokes in each plane of the slowest axis, which is on the grid.
  discs,        ///< Central slices of a volume, at random orientations.
  tracks,       ///< The arcs of an interferometer's baselines; a readout is one row of channels.
  light_curve,  ///< Sorted times, over a fifth of the period.
};

struct Problem {
  std::string title{};  ///< In place of the pattern's name.
  Shape modes;
  bool is_double = false;
  double tolerance = 1e-5;
  std::int64_t points = std::int64_t{1} << 24;  ///< Per set.
  Pattern pattern = Pattern::random;
  std::int64_t readout = 0;  ///< Points to a readout; 0 for twice the modes of the first axis.
  std::int64_t batch = 1;
  std::int64_t sets = 1;
  bool time_planning = false;
  /// Also time `deterministic = true`, and count the different results of 20 such runs.
  bool also_deterministic = false;
  /// Where the peer misses the tolerance, also time a plan that keeps the peer's actual error.
  bool also_at_peer_error = false;
};

/// [sets, points, dimensions], in radians.
template <typename Real>
std::vector<Real> make_points(const Problem& problem);

/// How many points of a square lattice lie within a disc of this diameter.
std::int64_t disc_points(std::int64_t diameter);

/// The problems of the `gpu` suite, and of `jobs` on a GPU.
std::vector<Problem> gpu_problems();
std::vector<Problem> job_problems();

/// Reports a row for type 1 and one for type 2.
void measure_transforms(const Context& context, const Problem& problem);

/// Each in turn, on `backend`, or if that is automatic on the context's.
void measure_all(Context context, Backend backend, const std::vector<Problem>& problems);

}  // namespace nufft::bench
