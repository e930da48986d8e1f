#pragma once

// Which FFT the CPU takes for a grid.

#include "plan/grid_plan.hpp"
#include "plan/hardware.hpp"

namespace nufft {

/// FFTW does well on a line of up to this many cells, which stays in the cache. A longer one is
/// transformed as a matrix.
inline constexpr std::int64_t longest_cached_line = 1 << 15;

/// Our own FFT needs many lines to fill its lanes, and has butterflies for the primes up to 7.
inline bool uses_own_cpu_fft(const GridPlan& plan, const Hardware& hardware) {
  if (hardware.cpu_fft != CpuFft::either) return hardware.cpu_fft == CpuFft::own;
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    if (!has_no_prime_above(plan.axes[axis].cells, 7)) return false;
  }
  return plan.dimensions > 1 || plan.axes[0].cells > longest_cached_line;
}

}  // namespace nufft
