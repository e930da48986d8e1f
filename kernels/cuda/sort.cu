// The radix sort is CUB's, but for short arrays, where the time goes
// into launches and one kernel that ranks every key is quicker.

#include <cub/device/device_radix_sort.cuh>
#include <utility>

#include "cuda/sort.cuh"

namespace nufft::cuda {
namespace {

using Arrays = cub::DoubleBuffer<unsigned>;

std::size_t call(Arrays& keys, Arrays& indices, std::int64_t count, int key_bits, void* scratch,
                 std::size_t bytes, cudaStream_t stream) {
  check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, indices, static_cast<unsigned>(count),
                                        0, key_bits, stream),
        "sorting the points");
  return bytes;
}

/// Up to this many points, comparing every pair of keys is quicker than the launches of a sort.
constexpr int most_ranked = 11 * 1024;
constexpr int ranking_threads = 1024;

/// A block takes a group of 32 keys, one to a lane, and its warps share out the other groups.
/// Keys are below 2^31.
__global__ void __launch_bounds__(ranking_threads)
    move_to_ranks(SortArrays keys, SortArrays indices, unsigned count) {
  __shared__ alignas(16) unsigned all_keys[most_ranked];
  __shared__ unsigned ranks[warp_size];
#pragma unroll
  for (unsigned first = 0; first < most_ranked; first += ranking_threads) {
    const unsigned index = first + threadIdx.x;
    all_keys[index] = index < count ? keys.current[index] : ~0U;
  }
  if (threadIdx.x < warp_size) ranks[threadIdx.x] = 0;
  __syncthreads();

  const unsigned lane = threadIdx.x % warp_size;
  const unsigned index = blockIdx.x * warp_size + lane;
  const unsigned key = all_keys[index];
  unsigned rank = 0;
  for (unsigned group = threadIdx.x / warp_size; group < gridDim.x;
       group += ranking_threads / warp_size) {
    const unsigned limit = key + (group < blockIdx.x ? 1 : 0);
#pragma unroll
    for (int other = 0; other < warp_size; ++other)
      rank += all_keys[group * warp_size + other] < limit ? 1 : 0;
  }
  atomicAdd(&ranks[lane], rank);
  __syncthreads();
  if (threadIdx.x >= warp_size) return;
  rank = ranks[lane] + __popc(__match_any_sync(whole_warp, key) & ((1U << lane) - 1));
  if (index >= count) return;
  keys.spare[rank] = key;
  indices.spare[rank] = indices.current[index];
}

bool is_ranked(std::int64_t count, int key_bits) { return count <= most_ranked && key_bits < 32; }

}  // namespace

std::int64_t radix_scratch_bytes(std::int64_t count, int key_bits) {
  if (is_ranked(count, key_bits)) return 0;
  Arrays none;
  return static_cast<std::int64_t>(call(none, none, count, key_bits, nullptr, 0, nullptr));
}

void sort_by_radix(SortArrays& keys, SortArrays& indices, std::int64_t count, int key_bits,
                   void* scratch, std::int64_t scratch_bytes, cudaStream_t stream) {
  if (is_ranked(count, key_bits)) {
    const auto total = static_cast<unsigned>(count);
    Launch{"sorting the points", stream, divide_up<unsigned>(total, warp_size), ranking_threads}(
        move_to_ranks, keys, indices, total);
    std::swap(keys.current, keys.spare);
    std::swap(indices.current, indices.spare);
    return;
  }
  Arrays key_arrays(keys.current, keys.spare);
  Arrays index_arrays(indices.current, indices.spare);
  call(key_arrays, index_arrays, count, key_bits, scratch, scratch_bytes, stream);
  keys = {key_arrays.Current(), key_arrays.Alternate()};
  indices = {index_arrays.Current(), index_arrays.Alternate()};
}

}  // namespace nufft::cuda
