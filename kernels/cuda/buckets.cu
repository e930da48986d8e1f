// Makes the index arrays that buckets.cuh describes, and gathers values through them.
//
// Each array is a permutation, and writing one entry by entry would miss the cache just as the
// values do. So blocks order a page of entries in shared memory, and write them out in runs.

#include <cub/block/block_scan.cuh>

#include "cuda/buckets.cuh"
#include "cuda/cache.hpp"
#include "cuda/complex.cuh"
#include "cuda/launch.cuh"
#include "plan/gpu_policy.hpp"

namespace nufft::cuda {
namespace {

/// A block takes a page of an array at a time.
constexpr unsigned page_size = 1U << min_bucket_bits;
constexpr int turns = page_size / plain_block;

/// A leaf is a page, or as much of one that a slot in it and a place in a bucket share one word.
__host__ __device__ constexpr int leaf_bits_for(int bucket_bits) {
  return std::min(32 - bucket_bits, int{min_bucket_bits});
}

__device__ __forceinline__ unsigned index_at(int turn) { return index_in_turn<turns>(turn); }

__device__ __forceinline__ void read_page(const unsigned* array, unsigned count,
                                          unsigned (&numbers)[turns]) {
#pragma unroll
  for (int turn = 0; turn < turns; ++turn)
    numbers[turn] = load_streaming(array + min(index_at(turn), count - 1));
}

/// Runs of 2^bits consecutive numbers, from 0 up. Each has the same stretch of an array as its
/// room.
struct Runs {
  unsigned count;
  int bits;
  unsigned* taken;  ///< Of each run's places.
};

/// Finds each number of the block's page a place in its run, calls `write(place, number, index)`,
/// and replaces the number by its place. Blocks take places in whatever order they run. No result
/// depends on that.
///
/// Numbers leave by way of shared memory, in order of their runs: single words written at random
/// cost four times as much, even within the L2 cache.
template <int MostRuns, typename Write>
__device__ __forceinline__ void append(unsigned (&numbers)[turns], unsigned count, const Runs& runs,
                                       Write write) {
  using Scan = cub::BlockScan<unsigned, plain_block, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scan_storage;
  __shared__ unsigned starts[MostRuns];  // In `staged`; until the scan, the runs' sizes.
  __shared__ unsigned shifts[MostRuns];  // From `staged` to the places.
  __shared__ unsigned staged[page_size];
  __shared__ unsigned short origins[page_size];

  for (unsigned run = threadIdx.x; run < runs.count; run += plain_block) starts[run] = 0;
  unsigned ranks[turns];
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    __syncthreads();  // Keeps a run in about the page's order.
    if (index_at(turn) < count) ranks[turn] = atomicAdd(&starts[numbers[turn] >> runs.bits], 1);
  }
  unsigned filled = 0;
  for (unsigned run = threadIdx.x; run < round_up<unsigned>(runs.count, plain_block);
       run += plain_block) {
    __syncthreads();
    const unsigned size = run < runs.count ? starts[run] : 0;
    unsigned before = 0;
    unsigned sum = 0;
    Scan(scan_storage).ExclusiveSum(size, before, sum);
    if (size > 0) {
      starts[run] = filled + before;
      shifts[run] = (run << runs.bits) + atomicAdd(&runs.taken[run], size) - starts[run];
    }
    filled += sum;
  }
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (index_at(turn) >= count) break;
    const unsigned run = numbers[turn] >> runs.bits;
    staged[starts[run] + ranks[turn]] = numbers[turn];
    origins[starts[run] + ranks[turn]] = index_at(turn) % page_size;
    numbers[turn] = shifts[run] + starts[run] + ranks[turn];
  }
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const unsigned slot = turn * plain_block + threadIdx.x;
    if (slot < filled)
      write(shifts[staged[slot] >> runs.bits] + slot, staged[slot],
            blockIdx.x * page_size + origins[slot]);
  }
}

__global__ void __launch_bounds__(plain_block)
    assign_places(Buckets buckets, const unsigned* indices, unsigned count, Runs runs) {
  unsigned numbers[turns];
  read_page(indices, count, numbers);
  append<max_buckets>(numbers, count, runs,
                      [&](unsigned place, unsigned source, unsigned /*index*/) {
                        buckets.sources[place] = source;
                      });
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (index_at(turn) < count) store_streaming(buckets.places + index_at(turn), numbers[turn]);
  }
}

/// The first half of inverting `sources`. Each place goes to the leaf of `returns` that holds its
/// source, and carries the source's slot there in its low bits.
__global__ void __launch_bounds__(plain_block)
    send_to_leaves(Buckets buckets, unsigned count, int bucket_bits, unsigned* taken) {
  const unsigned start = index_at(0) >> bucket_bits << bucket_bits;
  const int leaf_bits = leaf_bits_for(bucket_bits);
  const unsigned slots = (1U << leaf_bits) - 1;
  unsigned numbers[turns];
  read_page(buckets.sources, count, numbers);
  for (unsigned& number : numbers) number -= start;
  append<1 << (max_bucket_bits - leaf_bits_for(max_bucket_bits))>(
      numbers, count, {1U << (bucket_bits - leaf_bits), leaf_bits, taken + (start >> leaf_bits)},
      [&](unsigned to, unsigned source, unsigned place) {
        buckets.returns[start + to] = (place - start) << leaf_bits | (source & slots);
      });
}

/// The second half, which puts each place in its slot.
__global__ void __launch_bounds__(plain_block)
    order_leaves(unsigned* returns, unsigned count, int bucket_bits) {
  __shared__ unsigned places[page_size];
  const unsigned start = index_at(0) >> bucket_bits << bucket_bits;
  const int leaf_bits = leaf_bits_for(bucket_bits);
  const unsigned slots = (1U << leaf_bits) - 1;
  unsigned numbers[turns];
  read_page(returns, count, numbers);
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (index_at(turn) < count)
      places[(index_at(turn) % page_size & ~slots) | (numbers[turn] & slots)] =
          start + (numbers[turn] >> leaf_bits);
  }
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (index_at(turn) < count) returns[index_at(turn)] = places[index_at(turn) % page_size];
  }
}

constexpr int elements_per_thread = 4;

template <typename Element>
__global__ void __launch_bounds__(plain_block)
    gather_elements(const Element* __restrict__ from, const unsigned* __restrict__ indices,
                    Element* __restrict__ to, std::int64_t count) {
  const std::int64_t first = index_in_turn<elements_per_thread>(0);
  Element elements[elements_per_thread];
#pragma unroll
  for (int turn = 0; turn < elements_per_thread; ++turn) {
    elements[turn] = from[load_streaming(indices + min(first + turn * plain_block, count - 1))];
  }
#pragma unroll
  for (int turn = 0; turn < elements_per_thread; ++turn) {
    if (first + turn * plain_block < count)
      store_streaming(to + first + turn * plain_block, elements[turn]);
  }
}

}  // namespace

void make_buckets(Device& device, const Buckets& buckets, const unsigned* indices,
                  std::int64_t count, int bucket_bits, Buffer<unsigned>& counters) {
  const DeviceScope scope(device);
  const auto total = static_cast<unsigned>(count);
  const unsigned bucket_count = ((total - 1) >> bucket_bits) + 1;
  counters.resize(bucket_count + divide_up(total, 1U << leaf_bits_for(bucket_bits)));
  device.zero(counters.data(), counters.bytes());
  const Launch over_pages{"forming buckets", scope.stream(), divide_up(total, page_size),
                          plain_block};
  over_pages(assign_places, buckets, indices, total,
             Runs{bucket_count, bucket_bits, counters.data()});
  over_pages(send_to_leaves, buckets, total, bucket_bits, counters.data() + bucket_count);
  over_pages(order_leaves, buckets.returns, total, bucket_bits);
}

template <typename Element>
void gather(Device& device, const Element* from, const unsigned* indices, Element* to,
            std::int64_t count) {
  const DeviceScope scope(device);
  launch_over("reordering", scope.stream(), divide_up<std::int64_t>(count, elements_per_thread))(
      gather_elements<Element>, from, indices, to, count);
}

template void gather(Device&, const float*, const unsigned*, float*, std::int64_t);
template void gather(Device&, const double*, const unsigned*, double*, std::int64_t);
template void gather(Device&, const Pair<float>*, const unsigned*, Pair<float>*, std::int64_t);
template void gather(Device&, const Pair<double>*, const unsigned*, Pair<double>*, std::int64_t);

}  // namespace nufft::cuda
