#pragma once

// The kernels that move values between sorted points and fine grids, as the spreader calls them.
// Each has a file of its own, which explains it. docs/gpu-kernels.md says which one runs when.

#include "core/dispatch.hpp"
#include "cuda/cache.hpp"
#include "cuda/grid_sums.cuh"
#include "cuda/register_tile.cuh"
#include "cuda/sweep.cuh"

namespace nufft::cuda {

/// Calls `function` with the tiling's dimensions, `First` to `Last`, and capacity as constants.
template <typename Real, int First, int Last = max_dimensions, typename Function>
void with_capacity(const Tiling& tiling, Function function) {
  with_constant<First, Last>(tiling.dimensions, [&](auto dimensions) {
    with_constant<min_width, max_width<Real>>(tiling.width, [&](auto width) {
      function(dimensions, std::integral_constant<int, tile_capacity(sizeof(Real) == 8, width)>{});
    });
  });
}

/// Calls `function` with the way that a tile kernel multiplies, as a constant.
template <typename Real, int Dimensions, int Capacity, bool Tensor, typename Function>
void with_arithmetic(const GpuPolicy& policy, Function function) {
  using enum Arithmetic;
  if constexpr (!Tensor) {
    function(std::integral_constant<Arithmetic, portable>{});
  } else if constexpr (!splits_single(Dimensions, sizeof(Real) == 8, Capacity)) {
    function(std::integral_constant<Arithmetic, double_tensor>{});
  } else if (policy.coarse_products) {
    function(std::integral_constant<Arithmetic, coarse_tensor>{});
  } else {
    function(std::integral_constant<Arithmetic, split_tensor>{});
  }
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

/// In 2D, up to `max_patch_width`.
template <typename Real>
void interpolate_by_patches(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                            Pair<Real>* values);

/// In 3D.
template <typename Real>
void interpolate_by_teams(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values);

/// In 1D and 2D.
template <typename Real>
void interpolate_by_points(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                           Pair<Real>* values);

}  // namespace nufft::cuda
