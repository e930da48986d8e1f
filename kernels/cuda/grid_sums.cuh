#pragma once

// Where spreading kernels add their finished sums.
//
// Usually that is the fine grid itself, by atomic additions in the plan's precision. Two cases need
// more. Results that must repeat bit for bit, and crowded points in double precision, go to grids
// in fixed point (fixed_point.cuh). And where so many work items share cells that single precision
// would drift, those items add to a copy in double of the few planes that they touch.

#include "cuda/fixed_point.cuh"
#include "cuda/sweep.cuh"

namespace nufft::cuda {

// Atomic additions. They are spelled out because the compiler would branch around each one.

__device__ __forceinline__ void add_unless_zero(double* to, double sum) {
  asm volatile("{.reg .pred p; setp.ne.b32 p, %2, 0; @p red.global.add.f64 [%0], %1;}" ::"l"(to),
               "d"(sum), "r"(__double2hiint(sum) | __double2loint(sum)));
}

__device__ __forceinline__ void add_unless_zero(float* to, float4 sums) {
  const int bits = __float_as_int(sums.x) | __float_as_int(sums.y) | __float_as_int(sums.z) |
                   __float_as_int(sums.w);
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %5, 0;"
#if __CUDA_ARCH__ >= 900
      "@p red.global.add.v4.f32 [%0], {%1, %2, %3, %4};}"
#else
      "@p red.global.add.f32 [%0], %1; @p red.global.add.f32 [%0+4], %2;"
      "@p red.global.add.f32 [%0+8], %3; @p red.global.add.f32 [%0+12], %4;}"
#endif
      ::"l"(to),
      "f"(sums.x), "f"(sums.y), "f"(sums.z), "f"(sums.w), "r"(bits));
}

/// Where one work item's sums for one vector go.
struct Destination {
  std::uint64_t start;  ///< The cell where its grid starts, in the array that takes them.
  bool precise;         ///< Whether that is the fixed-point grids or the crowded cells.
};

template <typename Real>
struct GridSums {
  Pair<Real>* cells;
  FixedPointGrids<Real> fixed;
  Pair<double>* crowded_cells;  ///< [grids, `crowded.count`], or null.
  CellRange crowded;
  std::int64_t grid_cells;
  int safe_terms;
  /// Whether tiles have the L2 cache fetch their cells, a few steps before they add to them.
  bool prefetches;

  /// For the assignment's first vector, or one of those after it.
  [[nodiscard]] __device__ __forceinline__ Destination destination(const Tiling& tiling,
                                                                   const Assignment& work,
                                                                   int vector = 0) const {
    const bool to_crowded = sizeof(Real) == 4 && crowded_cells != nullptr && work.item.is_crowded;
    return {static_cast<std::uint64_t>(work.grid_number(tiling, vector) *
                                       (to_crowded ? crowded.count : grid_cells)),
            to_crowded || fixed.words != nullptr};
  }

  /// The power of two by which a vector's values are scaled.
  [[nodiscard]] __device__ __forceinline__ int exponent(std::int64_t vector) const {
    return fixed.words == nullptr ? 0 : fixed.exponents[vector];
  }
  static __device__ __forceinline__ Pair<Real> scaled(Pair<Real> value, int exponent) {
    return exponent == 0
               ? value
               : Pair<Real>{ldexp(value.real, exponent), ldexp(value.imaginary, exponent)};
  }

  /// In double precision. `number` counts the real and imaginary parts of all grids.
  template <bool Precise>
  __device__ __forceinline__ void add_number(std::uint64_t number, Real sum) const {
    if constexpr (Precise) {
      fixed.add(number, sum);
    } else {
      add_unless_zero(reinterpret_cast<Real*>(cells) + number, sum);
    }
  }

  /// Adds to two cells of the grid at `start`. In single precision the second follows the first,
  /// which is even.
  template <bool Precise, typename Sum>
  __device__ __forceinline__ void add_cells(std::uint64_t start, std::uint64_t first,
                                            std::uint64_t second, const Sum (&sums)[4]) const {
    if constexpr (sizeof(Real) == 8) {
      for (int part = 0; part < 4; ++part)
        add_number<Precise>(2 * (start + (part < 2 ? first : second)) + part % 2, sums[part]);
    } else if constexpr (!Precise) {
      add_unless_zero(&cells[start + first].real,
                      {static_cast<float>(sums[0]), static_cast<float>(sums[1]),
                       static_cast<float>(sums[2]), static_cast<float>(sums[3])});
    } else if (fixed.words != nullptr) {
      for (int part = 0; part < 4; ++part) fixed.add((start + first) / 2 * 4 + part, sums[part]);
    } else {
      std::int64_t place = static_cast<std::int64_t>(first) - crowded.first;
      if (place < 0) place += grid_cells;
      if (place >= crowded.count) return;  // No window reaches there.
      for (int part = 0; part < 4; ++part)
        add_unless_zero(&crowded_cells[start + place].real + part, sums[part]);
    }
  }
};

}  // namespace nufft::cuda
