#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "cpu/segment.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft::cpu {

struct SimdTarget {
  const char* name;
  int vector_bytes;
  std::array<int, 3> version;  ///< Of Highway.
};

/// The instruction set that kernels are dispatched to on this host.
SimdTarget simd_target();

/// What the kernels need to grid any tile of a plan.
template <typename Real>
struct TileSetup {
  CpuTiling tiling{};
  Windows<Real> windows{};  ///< On the tiling's axes.
  /// The last axis's polynomials, one tap to a lane, shifted for each cell of a block:
  /// [block, pairs of vectors, power, lane].
  const Real* column_table = nullptr;
};

/// Moves values between the points of a segment and the buffer of their tile.
template <typename Real>
struct TileKernels {
  using Complex = std::complex<Real>;

  /// Adds to `tile`. Unless `carry` is null, it is a second buffer for compensated sums.
  void (*spread)(const TileSetup<Real>&, const SegmentView<Real>&, const Complex* values,
                 Complex* tile, Complex* carry);
  void (*interpolate)(const TileSetup<Real>&, const SegmentView<Real>&, const Complex* tile,
                      Complex* values);
  /// The taps [dimensions, width] of one point, as the two others evaluate them.
  void (*probe)(const TileSetup<Real>&, const SegmentView<Real>&, int point, Real* taps);
  int vector_bytes;
};

/// The kernels of `simd_target`.
template <typename Real>
TileKernels<Real> tile_kernels();

}  // namespace nufft::cpu
