#pragma once

#include <complex>
#include <vector>

#include "job/task.hpp"

namespace nufft::job {

struct PieceResult {
  std::vector<std::complex<double>> numbers;  ///< [items, outputs], widened where single.
  Outcome outcome;
  Method method;
  double setup_seconds = 0;  ///< Making the worker and setting its geometry.
  double compute_seconds = 0;
};

/// A setting for pieces like this one, with all of the device's free memory.
Setting setting_for(const Device& device, const Piece& piece, bool direct = false);

/// Reads and computes one piece, with no threads and no result file.
PieceResult compute_in_memory(const Task& task, Device& device, const Setting& setting,
                              const Piece& piece);

}  // namespace nufft::job
