#pragma once

#include <cstdint>
#include <vector>

#include "check/difference.hpp"
#include "run/task.hpp"

namespace nufft::check {

/// Outputs at which to take the exact sum.
struct Sample {
  std::vector<std::int64_t> outputs;
  std::vector<double> counts;  ///< For how many outputs each one stands.

  /// From [items, `length`] to [items, outputs].
  [[nodiscard]] Numbers pick(const Numbers& all, std::int64_t length) const;
  /// Estimates the error of all of a result from the `exact` sums at these outputs.
  [[nodiscard]] Difference error(const Numbers& all, std::int64_t length, const Numbers& exact,
                                 const Namer& name) const;
};

/// As many outputs as cost about what the whole job does on the CPU, and no fewer than
/// `least_terms` terms' worth.
std::int64_t sample_size(const run::TaskInfo& info, const run::Piece& piece, double least_terms);

/// A seeded sample of `size` outputs from results [items, length], where `length` is all of `shape`
/// or its start. A few peaks can hold most of an image's norm, and a fault may strike one output
/// alone, so the largest outputs and those where the two results differ most are always in it, each
/// standing for itself. `other` may be null.
Sample choose_sample(const Numbers& result, const Numbers* other, const Shape& shape,
                     std::int64_t length, std::int64_t size);

}  // namespace nufft::check
