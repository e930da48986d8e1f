// Sorts many points in any order, with no access to memory at random.
//
// The first pass counts the points in ranges of steps, which are then merged into buckets
// (plan/gpu_buckets.hpp). The second deals pages of the caller's points to their buckets, and the
// third sorts each bucket where it lies. So the words are carried along, where the other sorts
// gather coordinates, and no array is needed beside the result. The order of points within a key is
// up to the card.
//
// All passes are one kernel, with a block on each multiprocessor. A block keeps its first page in
// registers from the first pass to the second, so a small set is read only once. The second pass
// also finds the paged order of the values (pages.cuh), at no further cost.

#include <cooperative_groups.h>

#include "core/dispatch.hpp"
#include "cuda/bucket.cuh"
#include "cuda/bucket_dealing.cuh"
#include "cuda/point_passes.cuh"

namespace nufft::cuda {
namespace {

/// A block's next page or bucket. It draws early, so that it need not wait, and the block must meet
/// before it reads the answer.
struct Ticket {
  /// Each ticket is for `size` of `all` things.
  __device__ __forceinline__ void draw(unsigned& drawn, unsigned size, unsigned all) {
    if (threadIdx.x == bucket_threads - 1)
      first = gridDim.x * size >= all ? all : (gridDim.x + atomicAdd(&drawn, 1)) * size;
  }

  unsigned first;
};

/// Counts the block's share of the points from `begin` on.
template <typename Real, int Dimensions>
__device__ __forceinline__ void count_ranges(const Placement& placement, unsigned begin,
                                             int range_bits, const BlockCounters& counts) {
  constexpr int turns = Dimensions == 1 ? 8 : 4;
  const unsigned share =
      round_up(divide_up(placement.total - begin, gridDim.x), unsigned{warp_size});
  const unsigned end = min(begin + (blockIdx.x + 1) * share, placement.total);
#pragma unroll 1
  for (begin += blockIdx.x * share; begin < end; begin += turns * bucket_threads) {
    place_in_turns<Real, Dimensions, turns>(
        placement, begin, end - begin,
        [&](int /*turn*/, bool has_point, const Placed<Real, Dimensions>& placed) {
          if (has_point) atomicAdd(&counts[placed.step >> range_bits], 1);
        });
  }
}

/// The first two passes. Returns the number of buckets.
template <typename Real, int Dimensions, int Words>
__device__ __forceinline__ unsigned fill_buckets(const Placement& placement, const Ranges& ranges,
                                                 unsigned page_size, BucketTables* tables,
                                                 const SortedArrays<Real>& sorted) {
  const cooperative_groups::grid_group all_blocks = cooperative_groups::this_grid();
  DealingMemory<Real>& shared = *dynamic_shared_memory<DealingMemory<Real>>();
  __shared__ Ticket next_page;
  const BlockCounters counts(shared.ranges.points_before, ranges.count());
  counts.clear();
  for (unsigned word = blockIdx.x * bucket_threads + threadIdx.x;
       word < offsetof(BucketTables, starts) / 4; word += gridDim.x * bucket_threads)
    reinterpret_cast<unsigned*>(tables)[word] = 0;
  auto cleared = all_blocks.barrier_arrive();
  count_ranges<Real, Dimensions>(placement, min(gridDim.x * page_size, placement.total),
                                 ranges.bits, counts);

  auto page = locate_page<Real, Dimensions, Words>(placement, blockIdx.x * page_size, page_size);
  Turns(page.size).for_each<page.turns>(
      [&](int turn, unsigned /*slot*/) { atomicAdd(&counts[page.steps[turn] >> ranges.bits], 1); });
  all_blocks.barrier_wait(std::move(cleared));  // NOLINT(performance-move-const-arg)
  for (int range = static_cast<int>(threadIdx.x); range < ranges.count(); range += bucket_threads) {
    if (counts[range] > 0) atomicAdd(&tables->range_points[range], counts[range]);
  }
  all_blocks.sync();
  const unsigned buckets = merge_ranges(ranges, shared, tables);
  while (buckets > 0) {
    if (!page.usable) tables->findings.unusable = 1;
    next_page.draw(tables->pages_drawn, page_size, placement.total);
    deal_page(page, placement.tiling, ranges, buckets, shared, tables, sorted);
    const unsigned start = next_page.first;
    __syncthreads();
    if (start >= placement.total) break;
    page = locate_page<Real, Dimensions, Words>(placement, start, page_size);
  }
  return buckets;
}

template <typename Real, int Dimensions, int Words>
__global__ void __launch_bounds__(bucket_threads)
    all_passes(const __grid_constant__ Placement placement,
               const __grid_constant__ Division division, unsigned page_size, BucketTables* tables,
               const SortedArrays<Real> sorted, Findings* note) {
  const Ranges& ranges = division.policy.ranges;
  __builtin_assume(placement.tiling.is_packed() == (Words < Dimensions));
  const unsigned buckets =
      fill_buckets<Real, Dimensions, Words>(placement, ranges, page_size, tables, sorted);
  if (buckets == 0) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *note = {};
    return;
  }
  const cooperative_groups::grid_group all_blocks = cooperative_groups::this_grid();
  auto dealt = all_blocks.barrier_arrive();
  // While the first warp waits, two others take samples. Only blocks that will record a bucket do
  // so, since the last of those reports.
  if (const unsigned samplers = min(buckets, gridDim.x);
      blockIdx.x < samplers && threadIdx.x / warp_size == 1) {
    sample_order<Real, Dimensions>(
        placement, placement.total / samplers * blockIdx.x + threadIdx.x % warp_size,
        &tables->findings);
  }
  if (Dimensions == 3 && blockIdx.x == 0 && threadIdx.x / warp_size == 2)
    note_partitions(placement, &tables->findings);
  all_blocks.barrier_wait(std::move(dealt));  // NOLINT(performance-move-const-arg)

  __shared__ Ticket next_bucket;
  for (unsigned number = blockIdx.x; number < buckets;) {
    Bucket<Real> bucket(*tables, number);
    next_bucket.draw(tables->buckets_drawn, 1, buckets);
    bucket.template find_slots<Dimensions>(placement, ranges.place_bits, sorted);
    if (Dimensions > 1 && division.policy.samples_steps())
      bucket.count_steps(tables->findings.steps);
    bucket.divide(division);
    __syncthreads();
    if (threadIdx.x == bucket_threads - 1) {
      __threadfence();
      if (atomicAdd(&tables->buckets_recorded, 1) == buckets - 1) {
        __threadfence();
        *note = tables->findings;
      }
    }
    bucket.rearrange(sorted.places, (1U << ranges.place_bits) - 1);
#pragma unroll 1
    for (int word = 0; word < Words; ++word)
      bucket.rearrange(sorted.words_of(word), ~Bits<Real>{0});
    number = next_bucket.first;
    __syncthreads();
  }
}

}  // namespace

template <typename Real>
void sort_by_buckets(const Device& device, const Placement& placement, const Division& division,
                     BucketTables* tables, const SortedArrays<Real>& sorted, Findings* note) {
  static_assert(sizeof(DealingMemory<Real>) <= dealing_bytes);
  const unsigned blocks = device.hardware().multiprocessors;
  // Unless values are paged, all blocks get as many pages.
  const unsigned longest = page_turns<Real>(placement.tiling.point_words) * bucket_threads;
  const unsigned pages = round_up(divide_up(placement.total, longest), blocks);
  const unsigned page_size = sorted.paged > 0
                                 ? page_points<Real>
                                 : round_up(divide_up(placement.total, pages), unsigned{warp_size});
  const int shared_bytes =
      std::max(division.policy.ranges.bucket_points * int{sizeof(Real)}, dealing_bytes);
  const DeviceScope scope(device);
  with_constant<1, max_dimensions>(placement.tiling.dimensions, [&](auto axes) {
    const auto kernel = placement.tiling.is_packed()
                            ? all_passes<Real, axes, std::min<int>(axes, 2)>
                            : all_passes<Real, axes, axes>;
    allow_shared_bytes(kernel, shared_bytes);
    Launch{"sorting the points", scope.stream(), blocks, bucket_threads, shared_bytes}
        .cooperatively(kernel, placement, division, page_size, tables, sorted, note);
  });
}

template void sort_by_buckets(const Device&, const Placement&, const Division&, BucketTables*,
                              const SortedArrays<float>&, Findings*);
template void sort_by_buckets(const Device&, const Placement&, const Division&, BucketTables*,
                              const SortedArrays<double>&, Findings*);

}  // namespace nufft::cuda
