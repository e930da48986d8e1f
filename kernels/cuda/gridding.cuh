#pragma once

// The kernels that move values between sorted points and fine grids, as the spreader calls them.

#include "core/dispatch.hpp"
#include "cuda/cache.cuh"
#include "cuda/fixed_point.cuh"
#include "cuda/register_tile.cuh"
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

/// The grids that tiles are added to.
template <typename Real>
struct GridSums {
  Pair<Real>* cells;
  FixedPointGrids<Real> fixed;
  int safe_terms;

  /// The power of two by which a grid's values are scaled.
  [[nodiscard]] __device__ __forceinline__ int exponent(std::int64_t grid) const {
    return fixed.words == nullptr ? 0 : fixed.exponents[grid];
  }
  static __device__ __forceinline__ Pair<Real> scaled(Pair<Real> value, int exponent) {
    return exponent == 0
               ? value
               : Pair<Real>{ldexp(value.real, exponent), ldexp(value.imaginary, exponent)};
  }

  /// `number` counts real and imaginary parts.
  template <bool Fixed>
  __device__ __forceinline__ void add_number(std::uint64_t number, Real sum) const {
    if constexpr (Fixed) {
      fixed.add(number, sum);
    } else {
      add_unless_zero(reinterpret_cast<Real*>(cells) + number, sum);
    }
  }

  /// In single precision the second cell follows the first, which is even.
  template <bool Fixed, typename Sum>
  __device__ __forceinline__ void add_cells(std::uint64_t first, std::uint64_t second,
                                            const Sum (&sums)[4]) const {
    if constexpr (sizeof(Real) == 8) {
      for (int part = 0; part < 4; ++part)
        add_number<Fixed>(2 * (part < 2 ? first : second) + part % 2, sums[part]);
    } else if constexpr (Fixed) {
      for (int part = 0; part < 4; ++part) fixed.add(first / 2 * 4 + part, sums[part]);
    } else {
      add_unless_zero(&cells[first].real,
                      {static_cast<float>(sums[0]), static_cast<float>(sums[1]),
                       static_cast<float>(sums[2]), static_cast<float>(sums[3])});
    }
  }
};

/// Calls `function` with the tiling's dimensions, at least `First`, and capacity as constants.
template <typename Real, int First, typename Function>
void with_capacity(const Tiling& tiling, Function function) {
  with_constant<First, max_dimensions>(tiling.dimensions, [&](auto dimensions) {
    with_constant<min_width, max_width<Real>>(tiling.width, [&](auto width) {
      function(dimensions, std::integral_constant<int, tile_capacity(sizeof(Real) == 8, width)>{});
    });
  });
}

template <typename Real, bool Tensor>
void spread_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                     const GridSums<Real>& grids);

/// In 2D, with points sorted by cell; for many vectors at once.
void spread_by_strips(const SweepLaunch<float>& launch, const Pair<float>* values,
                      const GridSums<float>& grids);

/// In 3D; or with the tensor cores, in 2D double too.
template <typename Real, bool Tensor>
void interpolate_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values);

/// In 2D, with points sorted by cell.
void interpolate_by_patches(const SweepLaunch<float>& launch, const Pair<float>* grids,
                            Pair<float>* values);

/// In 3D.
template <typename Real>
void interpolate_by_teams(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values);

/// In 1D and 2D.
template <typename Real>
void interpolate_by_points(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                           Pair<Real>* values);

}  // namespace nufft::cuda
