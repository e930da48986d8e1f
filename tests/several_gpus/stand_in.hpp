#pragma once

// A stand-in for the CUDA runtime, the driver and cuFFT, for machines that have no GPU or only one.
// It computes nothing. It keeps the documented bookkeeping, such as each thread's current device
// and the context that using a device opens, so it shows our calls and not a real driver's answers.

#include <vector>

#include "nufft/macros.hpp"

namespace stand_in {

struct Card {
  int capability = 86;
  bool busy = false;        ///< Another process holds it in exclusive mode.
  bool unloadable = false;  ///< The driver is too old for the build's PTX.
  bool faulted = false;     ///< A kernel has failed, so every call does.
  bool fft_fails = false;

  bool has_context = false;
  int launches = 0;
  int blocks = 0;  ///< Of memory, allocated and not yet freed.
};

/// Set these before the first call into the library.
NUFFT_EXPORT std::vector<Card>& cards();

}  // namespace stand_in
