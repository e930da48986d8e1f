#pragma once

#include "nufft/macros.hpp"

namespace nufft {

/// Frees all that the library keeps to make later plans quicker: choices of width and grid, window
/// tables, FFT plans, spare GPU memory and pinned host memory. Plans that exist are not affected.
NUFFT_EXPORT void empty_caches();

}  // namespace nufft
