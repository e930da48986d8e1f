#pragma once

// Grids summed in 64-bit integers. Integer addition is exact and associative, so the result is the
// same in whatever order blocks run, and no crowd of points drowns it.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "cuda/complex.cuh"

namespace nufft::cuda {

/// Bits of a number that its second word, where there is one, holds below the first.
inline constexpr int low_word_bits = 31;

/// In single precision each of the four numbers of two neighbouring cells has a plane of its own,
/// so that a warp adds to consecutive words. In double the first words lie in the grids themselves.
template <typename Real>
struct FixedPointGrids {
  unsigned long long* words = nullptr;  ///< Null where grids are summed in floating point.
  unsigned long long* low_words = nullptr;
  int* exponents = nullptr;  ///< Per grid: values are scaled by this power of two.
  double* partial_bounds = nullptr;
  std::int64_t grids = 0;
  std::int64_t cells = 0;  ///< Of all the grids.

  struct Sizes {
    std::int64_t grids;
    std::int64_t grid_cells;
    std::int64_t points;  ///< Per grid.
    int words_per_number;
  };
  static std::int64_t scratch_bytes(const Sizes& sizes);
  static FixedPointGrids place(const Sizes& sizes, Pair<Real>* grids, std::byte* scratch);

  /// Clears the sums, and sets each exponent from the sum of the magnitudes of that grid's values.
  /// The weights, if any, are in the caller's order.
  void begin(const Pair<Real>* values, const Real* weights, std::int64_t points,
             std::int64_t vectors, cudaStream_t stream) const;
  /// Turns the sums into floating point.
  void finish(Pair<Real>* result, cudaStream_t stream) const;

  /// `number` counts the real and imaginary parts of all cells.
  template <typename Sum>
  __device__ __forceinline__ void add(std::uint64_t number, Sum sum) const {
    if (sum == 0) return;
    const long long whole = llrint(sum);
    if constexpr (sizeof(Real) == 4) {
      atomicAdd(words + (number & 3) * (cells / 2) + (number >> 2), whole);
    } else {
      atomicAdd(words + number, whole);
      if (low_words != nullptr)
        atomicAdd(low_words + number, llrint((sum - rint(sum)) * (1LL << low_word_bits)));
    }
  }
};

}  // namespace nufft::cuda
