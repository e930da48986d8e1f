// Our own FFT on the CPU. plan/cpu_fft.hpp says which grids take it.
//
// It transforms as many lines at once as a SIMD vector has lanes, with a line in each lane. In its
// buffer each cell is a vector of real parts followed by one of imaginary parts, so the butterflies
// are plain arithmetic with no shuffle, for any radix. Columns of a grid lie nearly that way
// already, and rows are transposed on their way in and out.
//
// The passes decimate in frequency, in place. That leaves the outputs in digit-reversed order,
// which costs nothing, since each is fetched from its place as it is written back.

#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

#include "cpu/axis_fft.hpp"

namespace nufft::cpu {

/// Splits each run of `radix` * `span` cells into `radix` runs of `span`.
template <typename Real>
struct LanePass {
  int radix;
  std::int64_t span;
  std::vector<std::complex<Real>> roots;     ///< exp(-2 pi i k / radix)
  std::vector<std::complex<Real>> twiddles;  ///< [span, radix - 1]
};

/// The SIMD loops, for this host's instruction set. They know only the sign -1; the other sign is
/// the same transform with real and imaginary parts swapped before and after.
template <typename Real>
struct LaneKernels {
  using Complex = std::complex<Real>;

  /// Copies `cells` rows of `lanes` complex numbers into the buffer.
  void (*load)(const Complex* from, std::int64_t pitch, std::int64_t cells, bool swaps,
               Complex* buffer);
  /// The reverse, from the cells of the buffer that `places` lists.
  void (*store)(const Complex* buffer, const std::int32_t* places, std::int64_t cells, bool swaps,
                Complex* to, std::int64_t pitch);
  /// Over `runs` successive runs. A radix above 8 needs that many `spare` cells.
  void (*pass)(const LanePass<Real>& pass, Complex* buffer, std::int64_t runs, Complex* spare);
  int lanes;
};

template <typename Real>
LaneKernels<Real> lane_kernels();

/// For any length below 2^31. A prime factor p above 7 costs p operations for each cell.
template <typename Real>
std::unique_ptr<AxisFft<Real>> make_lane_fft(int sign, Band input, Band output);

}  // namespace nufft::cpu
