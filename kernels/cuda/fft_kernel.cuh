#pragma once

// The kernels of the GPU's own FFT. Each precision is compiled in a file of its own.

#include <cuda/atomic>

#include "cuda/fused_fft.hpp"
#include "cuda/launch.cuh"

namespace nufft::cuda {

/// `await_cells()` comes before the block reads any.
template <typename Real, bool TowardsModes, typename Await>
__device__ __forceinline__ void transform_block(const FftLaunch<Real>& launch, unsigned index,
                                                Await await_cells) {
  const FftBlock<Real, TowardsModes> block(launch, dynamic_shared_memory<std::byte>(), index,
                                           static_cast<int>(threadIdx.x));
  block.find_lines();
  await_earlier_kernels();
  await_cells();
#pragma unroll 1
  for (int stage = 0; stage < launch.pass.stages; ++stage) {
    __syncthreads();
    if (stage == 1 && launch.pass.blocks_ahead > 0) block.prefetch_later_lines();
    block.run_stage(stage);
  }
}

template <typename Real, bool TowardsModes>
__global__ void __launch_bounds__(most_fft_threads(sizeof(Real) == 8), 1)
    transform_lines(const __grid_constant__ FftLaunch<Real> launch) {
  transform_block<Real, TowardsModes>(
      launch, launch.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x, [] {});
}

template <typename Real, bool TowardsModes>
__global__ void __launch_bounds__(most_fft_threads(sizeof(Real) == 8), 1)
    transform_planes(const __grid_constant__ FftPair<Real> pair) {
  const PairTask task = pair.task(blockIdx.x);
  if (task.plane >= pair.planes) return;
  ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device> progress(pair.progress[task.plane]);
  // The first threads find the lines meanwhile.
  const bool is_last_thread = threadIdx.x == blockDim.x - 1;
  transform_block<Real, TowardsModes>(pair.launches[task.pass], task.block, [&] {
    if (task.pass == 0 || !is_last_thread) return;
    while (progress.load(::cuda::memory_order_acquire) < pair.blocks[0]) {
    }
    atomicInc(pair.progress + task.plane, pair.round_blocks() - 1);
  });
  if (task.pass == 1) return;
  __syncthreads();
  if (is_last_thread) progress.fetch_add(1, ::cuda::memory_order_release);
}

template <typename Real>
void allow_shared_memory(const Device& device) {
  const DeviceScope scope(device);
  for (const auto kernel : {transform_lines<Real, false>, transform_lines<Real, true>})
    allow_shared_bytes(kernel, device.hardware().shared_bytes);
  for (const auto kernel : {transform_planes<Real, false>, transform_planes<Real, true>})
    allow_shared_bytes(kernel, device.hardware().shared_bytes);
}

template <typename Real>
void launch_fft(const Device& device, const FftLaunch<Real>& launch, bool towards_modes) {
  const DeviceScope scope(device);
  const FftPass& pass = launch.pass;
  const bool is_light = pass.is_whole_axis() && pass.shared_bytes <= 64 << 10;
  Launch{"transforming", scope.stream(), divide_up(launch.lines, 1U << pass.line_bits),
         static_cast<unsigned>(pass.threads), pass.shared_bytes}
      .overlapping(device.hardware(), std::int64_t{launch.lines} * pass.length,
                   is_light ? most_overlapping_light_numbers : most_overlapping_fft_numbers)(
          towards_modes ? transform_lines<Real, true> : transform_lines<Real, false>, launch);
}

template <typename Real>
void launch_fft(const Device& device, const FftPair<Real>& pair, bool towards_modes) {
  const DeviceScope scope(device);
  const auto& [first, second] = pair.launches;
  Launch{"transforming", scope.stream(), pair.all_blocks(),
         static_cast<unsigned>(first.pass.threads),
         std::max(first.pass.shared_bytes, second.pass.shared_bytes)}
      .overlapping(device.hardware(), std::int64_t{first.lines} * first.pass.length,
                   most_overlapping_light_numbers)(
          towards_modes ? transform_planes<Real, true> : transform_planes<Real, false>, pair);
}

}  // namespace nufft::cuda
