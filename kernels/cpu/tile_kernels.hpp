#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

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
  /// What `TileKernels::tabulate_columns` gives, aligned to a vector.
  const Real* column_table = nullptr;
  bool prefetches_values = false;  ///< Where they are too many for the cache.
};

/// Vectors that are gridded together, and share the work on windows.
struct VectorGroup {
  int count;
  std::int64_t value_pitch;  ///< From the values of one to those of the next.
  std::int64_t tile_pitch;   ///< Likewise for their buffers.
};

/// Moves values between the points of a segment and the buffers of their tile.
template <typename Real>
struct TileKernels {
  using Complex = std::complex<Real>;

  /// Adds to `tiles`. Unless `carries` is null, those are more buffers, for compensated sums.
  void (*spread)(const TileSetup<Real>&, const SegmentView<Real>&, VectorGroup,
                 const Complex* values, Complex* tiles, Complex* carries);
  void (*interpolate)(const TileSetup<Real>&, const SegmentView<Real>&, VectorGroup,
                      const Complex* tiles, Complex* values);
  /// The taps [dimensions, width] of one point, as the two others evaluate them.
  void (*probe)(const TileSetup<Real>&, const SegmentView<Real>&, int point, Real* taps);
  /// From the tiling and the windows: what the kernels need to evaluate those along rows.
  std::vector<Real> (*tabulate_columns)(const TileSetup<Real>&);
  int vector_bytes;
};

/// The kernels of `simd_target`.
template <typename Real>
TileKernels<Real> tile_kernels();

}  // namespace nufft::cpu
