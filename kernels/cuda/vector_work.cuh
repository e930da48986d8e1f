// The GPU's loops for the steps and reductions of backend/vector_work.hpp.
//
// A block takes one part of one row, with neighbouring threads on neighbouring elements. A
// reduction is two launches, one for the parts and one for each row's total, and uses no atomic
// addition, so its result repeats bit for bit.
//
// A .cu file makes a step or a reduction available by naming it, within namespace nufft::cuda:
//
//     NUFFT_CUDA_STEP(Modulate<float>);

#pragma once

#include <algorithm>
#include <cub/block/block_reduce.cuh>

#include "backend/vector_work.hpp"
#include "cuda/launch.cuh"

namespace nufft::cuda {

/// Blocks step through any rows past the limit of a launch.
inline dim3 blocks_for(const RowCut& cut) {
  return {static_cast<unsigned>(cut.parts),
          static_cast<unsigned>(std::min(cut.rows, max_block_rows))};
}

/// Calls work(column) for this thread's columns of this block's part.
template <typename Work>
__device__ __forceinline__ void for_own_columns(const RowCut& cut, Work work) {
  const std::int64_t first = blockIdx.x * cut.part_columns;
  const std::int64_t end = std::min(cut.columns, first + cut.part_columns);
#pragma unroll 1
  for (std::int64_t column = first + threadIdx.x; column < end; column += plain_block) work(column);
}

template <typename Step>
__global__ void __launch_bounds__(plain_block)
    apply_step(RowCut cut, const __grid_constant__ Step step) {
  for (std::int64_t row = blockIdx.y; row < cut.rows; row += gridDim.y) {
    for_own_columns(cut, [&](std::int64_t column) { step(row, column); });
  }
}

/// Thread 0 gets the total of the block.
template <typename Reduction>
__device__ double block_total(double value) {
  using BlockReduce = cub::BlockReduce<double, plain_block>;
  __shared__ typename BlockReduce::TempStorage storage;
  const double total = BlockReduce(storage).Reduce(
      value, [](double left, double right) { return Reduction::combine(left, right); });
  __syncthreads();  // The next row uses the storage again.
  return total;
}

template <typename Reduction>
__global__ void __launch_bounds__(plain_block)
    reduce_parts(RowCut cut, const __grid_constant__ Reduction reduction, double* partials) {
  for (std::int64_t row = blockIdx.y; row < cut.rows; row += gridDim.y) {
    double total = Reduction::identity;
    for_own_columns(cut, [&](std::int64_t column) {
      total = Reduction::combine(total, reduction.term(row, column));
    });
    total = block_total<Reduction>(total);
    if (threadIdx.x == 0) partials[row * cut.parts + blockIdx.x] = total;
  }
}

template <typename Reduction>
__global__ void __launch_bounds__(plain_block)
    finish_rows(RowCut cut, const __grid_constant__ Reduction reduction, const double* partials) {
  for (std::int64_t row = blockIdx.y; row < cut.rows; row += gridDim.y) {
    double total = Reduction::identity;
    for (std::int64_t part = threadIdx.x; part < cut.parts; part += plain_block) {
      total = Reduction::combine(total, partials[row * cut.parts + part]);
    }
    total = block_total<Reduction>(total);
    if (threadIdx.x == 0) reduction.finish(row, total);
  }
}

template <typename Step>
void apply(Device& device, const RowCut& cut, const Step& step) {
  const DeviceScope scope(device);
  Launch{"working on a vector", scope.stream(), blocks_for(cut), plain_block}(apply_step<Step>, cut,
                                                                              step);
}

template <typename Reduction>
void reduce(Device& device, const RowCut& cut, const Reduction& reduction, double* partials) {
  const DeviceScope scope(device);
  Launch launch{"summing over a vector", scope.stream(), blocks_for(cut), plain_block};
  launch(reduce_parts<Reduction>, cut, reduction, partials);
  launch.blocks.x = 1;
  launch(finish_rows<Reduction>, cut, reduction, partials);
}

}  // namespace nufft::cuda

#define NUFFT_CUDA_STEP(...) template void apply(Device&, const RowCut&, const __VA_ARGS__&)
#define NUFFT_CUDA_REDUCTION(...) \
  template void reduce(Device&, const RowCut&, const __VA_ARGS__&, double*)
