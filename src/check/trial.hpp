#pragma once

#include <optional>

#include "check/check.hpp"
#include "run/scheduling/operator_runner.hpp"

namespace nufft::check {

/// The part of a task that is checked: some items, with all their terms.
struct Subject {
  const run::Task& task;
  const run::Schedule& schedule;
  const Backends& backends;
  const Request& request;
  run::Piece part;

  /// That part, cut as the schedule cuts the job.
  [[nodiscard]] std::vector<run::Piece> pieces() const;
  /// A runner by the schedule's plan that has this piece's geometry.
  [[nodiscard]] std::unique_ptr<run::OperatorRunner> runner_for(Device& device,
                                                                const run::Piece& piece) const;
  [[nodiscard]] Numbers read_values(const run::Piece& piece) const;
};

struct Computed {
  Numbers numbers;  ///< [items, outputs], widened where single.
  run::Outcome outcome;
  Timing timing;
};

/// Computes the subject as `nufft run` would, but with no threads and no result file. With a
/// `disturbance`, each value is first changed by about that share of itself.
Computed compute(const Subject& subject, Device& device, double disturbance = 0);

/// The exact sum at the chosen outputs, which count from the start of an item: [items, chosen].
Numbers exact_result(const Subject& subject, const Indices& chosen);

}  // namespace nufft::check
