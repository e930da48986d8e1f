#pragma once

#include <cub/warp/warp_scan.cuh>

#include "cuda/launch.cuh"

namespace nufft::cuda {

struct BlockSums {
  unsigned before;  ///< Of the threads before this one.
  unsigned total;
};

/// The whole block calls it, and must meet before the next call. CUB's own has each thread add up
/// the warps' sums one by one, which is slow for large blocks.
template <int Threads>
__device__ __forceinline__ BlockSums scan_block(unsigned own) {
  constexpr int warps = Threads / warp_size;
  using Scan = cub::WarpScan<unsigned>;
  __shared__ Scan::TempStorage storage[warps];
  __shared__ unsigned warp_sums[warps];
  const unsigned lane = threadIdx.x % warp_size;
  const unsigned warp = threadIdx.x / warp_size;
  unsigned through = 0;
  Scan(storage[warp]).InclusiveSum(own, through);
  if (lane == warp_size - 1) warp_sums[warp] = through;
  __syncthreads();
  BlockSums sums{};
  Scan(storage[warp]).ExclusiveSum(lane < warps ? warp_sums[lane] : 0, sums.before, sums.total);
  sums.before = __shfl_sync(whole_warp, sums.before, static_cast<int>(warp)) + through - own;
  return sums;
}

}  // namespace nufft::cuda
