#pragma once

#include <cstdint>

#include "nufft/macros.hpp"
#include "nufft/options.hpp"

namespace nufft {

/// The mode number k stored at `index` of an axis of `modes` modes.
template <typename Index>
NUFFT_HOST_DEVICE Index mode_at_index(Index index, Index modes, ModeOrder order) {
  if (order == ModeOrder::centered) return index - modes / 2;
  return index < (modes + 1) / 2 ? index : index - modes;
}

template <typename Index>
NUFFT_HOST_DEVICE Index index_of_mode(Index mode, Index modes, ModeOrder order) {
  if (order == ModeOrder::centered) return mode + modes / 2;
  return mode < 0 ? mode + modes : mode;
}

/// Where the FFT of `cells` cells leaves a mode.
template <typename Index>
NUFFT_HOST_DEVICE Index cell_of_mode(Index mode, Index cells) {
  return mode < 0 ? mode + cells : mode;
}

}  // namespace nufft
