#pragma once

// The kernel of the GPU's own FFT. Each precision is compiled in a file of its own.

#include "cuda/fused_fft.hpp"
#include "cuda/launch.cuh"

namespace nufft::cuda {

template <typename Real, bool TowardsModes>
__global__ void __launch_bounds__(most_fft_threads(sizeof(Real) == 8), 1)
    transform_lines(const __grid_constant__ FftLaunch<Real> launch) {
  const FftBlock<Real, TowardsModes> block(
      launch, dynamic_shared_memory<std::byte>(),
      launch.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x, static_cast<int>(threadIdx.x));
  block.find_lines();
  await_earlier_kernels();
#pragma unroll 1
  for (int stage = 0; stage < launch.pass.stages; ++stage) {
    __syncthreads();
    if (stage == 1 && launch.pass.blocks_ahead > 0) block.prefetch_later_lines();
    block.run_stage(stage);
  }
}

template <typename Real>
void allow_shared_memory(const Device& device) {
  const DeviceScope scope(device);
  for (const auto kernel : {transform_lines<Real, false>, transform_lines<Real, true>})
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

}  // namespace nufft::cuda
