#pragma once

#include <cstdint>
#include <string>

#include "bench/bench.hpp"
#include "core/sizes.hpp"

namespace nufft::bench {

enum class Pattern {
  random,    ///< Uniform, in random order.
  radial,    ///< Spokes of 2 N samples through the centre, one after another.
  one_cell,  ///< Random, within a quarter of the spacing of the modes' own grid.
};

struct Problem {
  Shape modes;
  bool is_double = false;
  double tolerance = 1e-5;
  std::int64_t points = std::int64_t{1} << 24;  ///< Per set.
  Pattern pattern = Pattern::random;
  std::int64_t batch = 1;
  std::int64_t sets = 1;
  bool time_planning = false;
  /// Also time `deterministic = true`, and count the different results of 20 such runs.
  bool also_deterministic = false;
  /// Where the peer misses the tolerance, also time a plan that keeps the peer's actual error.
  bool also_at_peer_error = false;
};

/// Reports a row for type 1 and one for type 2.
void measure_transforms(const Context& context, const Problem& problem);

}  // namespace nufft::bench
