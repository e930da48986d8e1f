#pragma once

// Two passes of the GPU's own FFT in one launch; see `pair_fft_passes`.
//
// The blocks come in rounds. Each round has the first pass of one plane, and the second pass of the
// plane `lag` rounds before. So a block needs only blocks with lower numbers, which the card starts
// earlier, and it seldom has to wait for them. CUB's scans rely on the same order of starts.

#include "cuda/fft_block.hpp"

namespace nufft::cuda {

/// What one block of a pair does.
struct PairTask {
  int pass;        ///< 0 or 1.
  unsigned plane;  ///< Counting on through the grids. Some blocks get one past the last, and idle.
  unsigned block;  ///< Among all of that pass.
};

template <typename Real>
struct FftPair {
  FftLaunch<Real> launches[2];  ///< In the order in which they take a plane.
  unsigned blocks[2];           ///< To a plane.
  unsigned planes;
  unsigned lag;
  /// For each plane, the first pass's blocks that have ended and the second's that have started. It
  /// is 0 between launches.
  unsigned* progress;

  [[nodiscard]] NUFFT_HOST_DEVICE unsigned round_blocks() const { return blocks[0] + blocks[1]; }
  [[nodiscard]] unsigned all_blocks() const { return (planes + lag) * round_blocks(); }

  /// The planes go backwards; see `FftLaunch::backwards`.
  [[nodiscard]] NUFFT_HOST_DEVICE PairTask task(unsigned block) const {
    const unsigned round = block / round_blocks();
    const unsigned left = (round + 1) * round_blocks() - 1 - block;
    const int pass = left < blocks[1] ? 1 : 0;
    const unsigned plane = planes - 1 - round + pass * lag;
    return {pass, plane, plane * blocks[pass] + (pass == 1 ? left : left - blocks[1])};
  }
};

}  // namespace nufft::cuda
