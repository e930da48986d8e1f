#include "backend/vector_work.hpp"

#include <algorithm>

#include "cuda/device.hpp"

namespace nufft::cuda {
namespace {

constexpr int block_threads = 256;
constexpr int warp_lanes = 32;
/// The limit of a launch's second axis. Blocks step through any further rows.
constexpr std::int64_t most_block_rows = 65535;

dim3 blocks_for(const RowCut& cut) {
  return {static_cast<unsigned>(cut.parts),
          static_cast<unsigned>(std::min(cut.rows, most_block_rows))};
}

/// Calls work(column) for this thread's columns of this block's part.
template <typename Work>
__device__ __forceinline__ void for_own_columns(const RowCut& cut, Work work) {
  const std::int64_t first = blockIdx.x * cut.part_columns;
  const std::int64_t end = std::min(cut.columns, first + cut.part_columns);
#pragma unroll 1
  for (std::int64_t column = first + threadIdx.x; column < end; column += block_threads)
    work(column);
}

template <typename Kind>
__global__ void __launch_bounds__(block_threads)
    apply_kernel(RowCut cut, const __grid_constant__ Kind step) {
  for (std::int64_t row = blockIdx.y; row < cut.rows; row += gridDim.y) {
    for_own_columns(cut, [&](std::int64_t column) { step(row, column); });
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
    partials_kernel(RowCut cut, const __grid_constant__ Kind reduction, double* partials) {
  for (std::int64_t row = blockIdx.y; row < cut.rows; row += gridDim.y) {
    double total = Kind::identity;
    for_own_columns(cut, [&](std::int64_t column) {
      total = Kind::combine(total, reduction.term(row, column));
    });
    total = block_total<Kind>(total);
    if (threadIdx.x == 0) partials[row * cut.parts + blockIdx.x] = total;
  }
}

template <typename Kind>
__global__ void __launch_bounds__(block_threads)
    finish_kernel(RowCut cut, const __grid_constant__ Kind reduction, const double* partials) {
  for (std::int64_t row = blockIdx.y; row < cut.rows; row += gridDim.y) {
    double total = Kind::identity;
    for (std::int64_t part = threadIdx.x; part < cut.parts; part += block_threads) {
      total = Kind::combine(total, partials[row * cut.parts + part]);
    }
    total = block_total<Kind>(total);
    if (threadIdx.x == 0) reduction.finish(row, total);
  }
}

}  // namespace

template <typename Real>
void apply(Device& device, const RowCut& cut, const Step<Real>& step) {
  const DeviceScope scope(device);
  std::visit(
      [&](const auto& kind) {
        apply_kernel<<<blocks_for(cut), block_threads, 0, scope.stream()>>>(cut, kind);
      },
      step);
  check_launch("working on a vector");
}

template <typename Real>
void reduce(Device& device, const RowCut& cut, const Reduction<Real>& reduction, double* partials) {
  const DeviceScope scope(device);
  const dim3 blocks = blocks_for(cut);
  const auto launch = [&](const auto& kind) {
    partials_kernel<<<blocks, block_threads, 0, scope.stream()>>>(cut, kind, partials);
    check_launch("summing over a vector");
    finish_kernel<<<dim3(1, blocks.y), block_threads, 0, scope.stream()>>>(cut, kind, partials);
    check_launch("finishing a sum over a vector");
  };
  std::visit(launch, reduction);
}

template void apply<float>(Device&, const RowCut&, const Step<float>&);
template void apply<double>(Device&, const RowCut&, const Step<double>&);
template void reduce<float>(Device&, const RowCut&, const Reduction<float>&, double*);
template void reduce<double>(Device&, const RowCut&, const Reduction<double>&, double*);

}  // namespace nufft::cuda
