#pragma once

#include <cstdint>

#include "job/task.hpp"

namespace nufft::job {

/// What a job may use. With several ranks, it is what the poorest has.
struct Budget {
  Hardware hardware{};
  bool direct = false;
  double host_bytes = 0;    ///< For one process.
  double device_bytes = 0;  ///< For one lane on its GPU.
  int lanes = 1;            ///< The most that one process has.
  int all_lanes = 1;        ///< Over all processes.
};

/// How a job is cut. Pieces are numbered with the terms running fastest and the outputs slowest,
/// and are always collected in that order, whoever computes them.
struct Schedule {
  Extent total{};
  Extent piece{};
  /// Its piece is `piece` before that was cut down to give every lane a share, so that the window
  /// and the grid do not depend on the number of lanes.
  Setting setting{};
  int slots = 1;  ///< Pieces that a lane has under way at once.
  /// The pieces cut across compressed chunks, which are therefore unpacked to a scratch file.
  bool unpacks = false;
  double host_bytes = 0;
  double device_bytes = 0;

  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] Piece at(std::int64_t index) const;
};

/// Allocates nothing. Throws a ResourceError, with the bytes needed, when no piece fits.
Schedule make_schedule(const Task& task, const Budget& budget, bool root_sum_of_squares);

}  // namespace nufft::job
