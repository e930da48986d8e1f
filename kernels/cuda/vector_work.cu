#include "backend/vector_work.hpp"

#include <algorithm>

#include "cuda/device.hpp"

namespace nufft::cuda {
namespace {

constexpr int block_threads = 256;
constexpr int warp_lanes = 32;
/// The limit of a launch's second axis. Blocks step through any further rows.
constexpr std::int64_t most_block_rows = 65535;

dim3 blocks_for(const Tiling& tiling) {
  return {static_cast<unsigned>(tiling.parts),
          static_cast<unsigned>(std::min(tiling.rows, most_block_rows))};
}

/// Calls work(column) for this thread's columns of this block's part.
template <typename Work>
__device__ __forceinline__ void for_own_columns(const Tiling& tiling, Work work) {
  const std::int64_t first = blockIdx.x * tiling.part_columns;
  const std::int64_t end = std::min(tiling.columns, first + tiling.part_columns);
#pragma unroll 1
  for (std::int64_t column = first + threadIdx.x; column < end; column += block_threads)
    work(column);
}

template <typename Kind>
__global__ void __launch_bounds__(block_threads)
    apply_kernel(Tiling tiling, const __grid_constant__ Kind step) {
  for (std::int64_t row = blockIdx.y; row < tiling.rows; row += gridDim.y) {
    for_own_columns(tiling, [&](std::int64_t column) { step(row, column); });
  }
}

/// Thread 0 gets the total of the block.
template <typename Kind>
__device__ double block_total(double value) {
  __shared__ double warp_totals[block_threads / warp_lanes];
  for (int distance = warp_lanes / 2; distance > 0; distance /= 2) {
    value = Kind::combine(value, __shfl_down_sync(~0U, value, distance));
  }
  if (threadIdx.x % warp_lanes == 0) warp_totals[threadIdx.x / warp_lanes] = value;
  __syncthreads();
  double total = Kind::identity;
  for (const double part : warp_totals) total = Kind::combine(total, part);
  __syncthreads();
  return total;
}

template <typename Kind>
__global__ void __launch_bounds__(block_threads)
    partials_kernel(Tiling tiling, const __grid_constant__ Kind reduction, double* partials) {
  for (std::int64_t row = blockIdx.y; row < tiling.rows; row += gridDim.y) {
    double total = Kind::identity;
    for_own_columns(tiling, [&](std::int64_t column) {
      total = Kind::combine(total, reduction.term(row, column));
    });
    total = block_total<Kind>(total);
    if (threadIdx.x == 0) partials[row * tiling.parts + blockIdx.x] = total;
  }
}

template <typename Kind>
__global__ void __launch_bounds__(block_threads)
    finish_kernel(Tiling tiling, const __grid_constant__ Kind reduction, const double* partials) {
  for (std::int64_t row = blockIdx.y; row < tiling.rows; row += gridDim.y) {
    double total = Kind::identity;
    for (std::int64_t part = threadIdx.x; part < tiling.parts; part += block_threads) {
      total = Kind::combine(total, partials[row * tiling.parts + part]);
    }
    total = block_total<Kind>(total);
    if (threadIdx.x == 0) reduction.finish(row, total);
  }
}

}  // namespace

template <typename Real>
void apply(Device& device, const Tiling& tiling, const Step<Real>& step) {
  const DeviceScope scope(device);
  std::visit(
      [&](const auto& kind) {
        apply_kernel<<<blocks_for(tiling), block_threads, 0, scope.stream()>>>(tiling, kind);
      },
      step);
  check_launch("working on a vector");
}

template <typename Real>
void reduce(Device& device, const Tiling& tiling, const Reduction<Real>& reduction,
            double* partials) {
  const DeviceScope scope(device);
  const dim3 blocks = blocks_for(tiling);
  const auto launch = [&](const auto& kind) {
    partials_kernel<<<blocks, block_threads, 0, scope.stream()>>>(tiling, kind, partials);
    check_launch("summing over a vector");
    finish_kernel<<<dim3(1, blocks.y), block_threads, 0, scope.stream()>>>(tiling, kind, partials);
    check_launch("finishing a sum over a vector");
  };
  std::visit(launch, reduction);
}

template void apply<float>(Device&, const Tiling&, const Step<float>&);
template void apply<double>(Device&, const Tiling&, const Step<double>&);
template void reduce<float>(Device&, const Tiling&, const Reduction<float>&, double*);
template void reduce<double>(Device&, const Tiling&, const Reduction<double>&, double*);

}  // namespace nufft::cuda
