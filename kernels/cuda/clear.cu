// Zeroes fine grids. Unlike the runtime's memset, a kernel can take a part of each grid, and can
// overlap the launch of the next one.

#include <utility>

#include "cuda/clear.hpp"
#include "cuda/launch.cuh"

namespace nufft::cuda {
namespace {

constexpr int words_per_thread = 4;

/// `range` counts words here. It goes backwards, so that spreading starts on cells in the L2 cache.
__global__ void __launch_bounds__(plain_block)
    clear_words(uint4* grids, std::int64_t grid_words, CellRange range) {
  await_earlier_kernels();
  const std::int64_t block = gridDim.x - 1 - blockIdx.x;
#pragma unroll
  for (int turn = 0; turn < words_per_thread; ++turn) {
    const std::int64_t index = (block * words_per_thread + turn) * plain_block + threadIdx.x;
    const std::int64_t word = range.first + index;
    if (index < range.count)
      grids[blockIdx.y * grid_words + (word < grid_words ? word : word - grid_words)] = {};
  }
}

}  // namespace

template <typename Real>
void clear_cells(Device& device, std::complex<Real>* grids, std::int64_t count,
                 std::int64_t grid_cells, CellRange range) {
  if (range.count == grid_cells) range = {0, grid_cells *= std::exchange(count, 1)};
  if (range.count == 0) return;
  constexpr std::int64_t word_cells = sizeof(uint4) / sizeof *grids;
  const CellRange words{range.first / word_cells, range.count / word_cells};
  const auto blocks =
      static_cast<unsigned>(divide_up<std::int64_t>(words.count, words_per_thread * plain_block));
  const DeviceScope scope(device);
  in_block_rows(count, [&](std::int64_t first, unsigned rows) {
    Launch{"clearing the grids", scope.stream(), {blocks, rows}, plain_block}.overlapping(
        device.hardware(), count * range.count, most_overlapping_light_numbers)(
        clear_words, reinterpret_cast<uint4*>(grids + first * grid_cells), grid_cells / word_cells,
        words);
  });
}

template void clear_cells(Device&, std::complex<float>*, std::int64_t, std::int64_t, CellRange);
template void clear_cells(Device&, std::complex<double>*, std::int64_t, std::int64_t, CellRange);

}  // namespace nufft::cuda
