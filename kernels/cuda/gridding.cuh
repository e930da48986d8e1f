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

/// The same for tiles, with or without tensor cores, and with a third constant: whether they are
/// tall.
template <typename Real, bool Tensor, int First, typename Function>
void with_tile(const Tiling& tiling, Function function) {
  with_capacity<Real, First>(tiling, [&](auto dimensions, auto capacity) {
    constexpr bool is_double = sizeof(Real) == 8;
    if constexpr (Tensor && has_tall_tiles(dimensions, is_double, capacity)) {
      if (tiling.is_tall) return function(dimensions, capacity, std::true_type{});
    }
    if constexpr (!Tensor || has_double_tensor_tiles(dimensions, is_double, capacity)) {
      if (!tiling.is_tall) return function(dimensions, capacity, std::false_type{});
    }
    throw std::logic_error("no kernel was compiled for this window");
  });
}

/// The same for the kernels that take floats as two halves. Widths above 5 have one each.
template <typename Function>
void with_half_capacity(const Tiling& tiling, Function function) {
  with_constant<2, max_dimensions>(tiling.dimensions, [&](auto dimensions) {
    with_constant<min_width, widest_for_halves(decltype(dimensions)::value)>(
        tiling.width, [&](auto width) {
          function(dimensions, std::integral_constant<int, (width > 5 ? width : width | 1)>{});
        });
  });
}

/// With `Tensor`, only where `has_double_tensor_tiles`.
template <typename Real, bool Tensor>
void spread_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                     const GridSums<Real>& grids);

/// In 3D; or in 2D, for four vectors at once.
void spread_by_halves(const SweepLaunch<float>& launch, const Pair<float>* values,
                      const GridSums<float>& grids);

/// In 2D, with points sorted by cell; for many vectors at once.
void spread_by_strips(const SweepLaunch<float>& launch, const Pair<float>* values,
                      const GridSums<float>& grids);

/// In 3D; or with the tensor cores, in 2D double too.
template <typename Real, bool Tensor>
void interpolate_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values);

/// In 2D and 3D.
void interpolate_by_halves(const SweepLaunch<float>& launch, const Pair<float>* grids,
                           Pair<float>* values);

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
