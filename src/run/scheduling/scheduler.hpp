#pragma once

#include "run/scheduling/schedule.hpp"

namespace nufft::run {

/// What a job may use. With several ranks, it is what the poorest has.
struct Budget {
  Hardware hardware{};
  bool direct = false;
  double host_bytes = 0;    ///< For one process.
  double device_bytes = 0;  ///< For one worker on its GPU.
  int workers = 1;          ///< The most that one process has.
  int all_workers = 1;      ///< Over all processes.
};

/// Chooses the size of the pieces. Allocates nothing. Throws a ResourceError, with the bytes
/// needed, when no piece fits.
Schedule make_schedule(const Task& task, const Budget& budget, bool root_sum_of_squares);

}  // namespace nufft::run
