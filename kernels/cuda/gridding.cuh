#pragma once

// The kernels that move values between sorted points and fine grids, as the spreader calls them.

#include "core/dispatch.hpp"
#include "cuda/fixed_point.cuh"
#include "cuda/register_tile.cuh"

#ifdef LAB_ONLY
#define LAB_CAPACITY sizeof(Real) == 8 ? 11 : 7
#else
#define LAB_CAPACITY tile_capacity(sizeof(Real) == 8, width)
#endif
namespace nufft::cuda {

/// The grids that tiles are added to.
template <typename Real>
struct GridSums {
  Pair<Real>* cells;
  FixedPointGrids<Real> fixed;
  int safe_terms;

  /// `number` counts real and imaginary parts.
  __device__ __forceinline__ void add_number(std::int64_t number, Real sum) const {
    if (fixed.words != nullptr) return fixed.add(number, sum);
    if (sum != 0) atomicAdd(reinterpret_cast<Real*>(cells) + number, sum);
  }

  /// In single precision the second cell follows the first, which is even.
  template <typename Sum>
  __device__ __forceinline__ void add_cells(std::int64_t first, std::int64_t second,
                                            const Pair<Sum> (&sums)[2]) const {
    if constexpr (sizeof(Real) == 4) {
      if (fixed.words != nullptr) {
        for (int part = 0; part < 4; ++part)
          fixed.add(first / 2 * 4 + part,
                    part % 2 == 0 ? sums[part / 2].real : sums[part / 2].imaginary);
        return;
      }
      const Pair<float> left = convert<float>(sums[0]);
      const Pair<float> right = convert<float>(sums[1]);
      const float4 four{left.real, left.imaginary, right.real, right.imaginary};
      if (four.x == 0 && four.y == 0 && four.z == 0 && four.w == 0) return;
#if __CUDA_ARCH__ >= 900
      atomicAdd(reinterpret_cast<float4*>(cells + first), four);
#else
      atomicAdd(&cells[first].real, four.x);
      atomicAdd(&cells[first].imaginary, four.y);
      atomicAdd(&cells[first + 1].real, four.z);
      atomicAdd(&cells[first + 1].imaginary, four.w);
#endif
    } else {
      add_number(2 * first, sums[0].real);
      add_number(2 * first + 1, sums[0].imaginary);
      add_number(2 * second, sums[1].real);
      add_number(2 * second + 1, sums[1].imaginary);
    }
  }
};

/// Launches a block for each work item and vector.
template <typename Real>
struct SweepLaunch {
  Sweep<Real> sweep;
  std::int64_t items;
  cudaStream_t stream;

  template <typename Kernel, typename... Arguments>
  void operator()(Kernel kernel, unsigned threads, const Arguments&... arguments) const {
    Sweep<Real> part = sweep;
    in_block_rows(sweep.vectors, [&](std::int64_t first, unsigned rows) {
      part.first_vector = sweep.first_vector + first;
      Launch{"gridding", stream, dim3(static_cast<unsigned>(items), rows), threads}(kernel, part,
                                                                                    arguments...);
    });
  }
};

/// Calls `function` with the tiling's dimensions, at least `First`, and capacity as constants.
template <typename Real, int First, typename Function>
void with_capacity(const Tiling& tiling, Function function) {
  with_constant<First, max_dimensions>(tiling.dimensions, [&](auto dimensions) {
    with_constant<min_width, max_width<Real>>(tiling.width, [&](auto width) {
      function(dimensions, std::integral_constant<int, LAB_CAPACITY>{});
    });
  });
}

template <typename Real, bool Tensor>
void spread_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* values,
                     const GridSums<Real>& grids);

/// In 3D; or in 2D too, with the tensor cores.
template <typename Real, bool Tensor>
void interpolate_by_tiles(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values);

template <typename Real>
void interpolate_by_points(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                           Pair<Real>* values);

}  // namespace nufft::cuda
