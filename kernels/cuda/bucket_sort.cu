// Sorts many points in any order, with no access to memory at random.
//
// The first pass counts the points in ranges of steps, which one block merges into buckets
// (plan/gpu_buckets.hpp). In the second, a block locates a page of the caller's points, orders them
// by bucket in shared memory, and appends each run of them to its bucket's stretch of the sorted
// arrays. In the third, a block sorts one bucket where it lies. So the words are carried along,
// where the other sorts gather coordinates, and no array is needed beside the result.
//
// The second pass also finds the paged order of the values (pages.cuh), at no further cost. The
// order of points within a key is up to the card.

#include <cuda_pipeline_primitives.h>

#include <cub/block/block_scan.cuh>

#include "core/dispatch.hpp"
#include "cuda/bucket_sort.cuh"
#include "cuda/point_passes.cuh"

namespace nufft::cuda {
namespace {

constexpr int block_threads = 1024;

__device__ __forceinline__ unsigned slot_in(int turn) { return turn * block_threads + threadIdx.x; }

/// Calls `work(turn, has_point, placed)` for the thread's turns of the points from `start` on.
/// `meanwhile()` runs once, while the first coordinates are on their way.
template <typename Real, int Dimensions, int Turns, typename Meanwhile, typename Work>
__device__ __forceinline__ void place_in_turns(const Placement& placement, unsigned start,
                                               Meanwhile meanwhile, Work work) {
  constexpr int together = Dimensions == 1 ? Turns : 4;
#pragma unroll
  for (int first = 0; first < Turns; first += together) {
    unsigned own[together];
    for (int turn = 0; turn < together; ++turn)
      own[turn] = min(start + slot_in(first + turn), placement.total - 1);
    Coordinates<Dimensions> points[together];
    read_points(placement, own, points);
    if (first == 0) meanwhile();
#pragma unroll
    for (int turn = 0; turn < together; ++turn) {
      work(first + turn, own[turn] == start + slot_in(first + turn),
           place_point<Real>(placement, own[turn], points[turn]));
    }
  }
}

/// Counters in shared memory, with one more after the last. The whole block calls each function.
class Counters {
 public:
  __device__ Counters(unsigned* memory, unsigned size) : counts_(memory), size_(size) {}

  __device__ __forceinline__ void clear() const {
    for (unsigned four = threadIdx.x; 4 * four <= size_; four += block_threads)
      reinterpret_cast<uint4*>(counts_)[four] = {};
    __syncthreads();
  }

  __device__ __forceinline__ unsigned& operator[](unsigned index) const { return counts_[index]; }

  /// Replaces each count by the sum of those before it.
  __device__ __forceinline__ void scan() const {
    using Scan = cub::BlockScan<unsigned, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename Scan::TempStorage storage;
    __syncthreads();
    unsigned total = 0;
    for (unsigned first = 0; first <= size_; first += 4 * block_threads) {
      const bool has_counts = first + 4 * threadIdx.x <= size_;
      uint4* const four = reinterpret_cast<uint4*>(counts_ + first) + threadIdx.x;
      const uint4 own = has_counts ? *four : uint4{};
      unsigned before = 0;
      unsigned sum = 0;
      Scan(storage).ExclusiveSum(own.x + own.y + own.z + own.w, before, sum);
      before += total;
      total += sum;
      if (has_counts)
        *four = {before, before + own.x, before + own.x + own.y, before + own.x + own.y + own.z};
      __syncthreads();
    }
  }

 private:
  unsigned* counts_;
  unsigned size_;
};

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(block_threads)
    count_ranges(const __grid_constant__ Placement placement, int range_bits,
                 BucketTables* tables) {
  constexpr int turns = Dimensions == 1 ? 8 : 4;
  constexpr unsigned stretch = turns * block_threads;
  __shared__ alignas(16) unsigned memory[max_ranges + 4];
  const Counters points(memory, max_ranges);
  points.clear();
  // Each block takes a part of the points, and samples the order at its start.
  const unsigned part = round_up(divide_up(placement.total, gridDim.x), unsigned{warp_size});
  const unsigned begin = blockIdx.x * part;
  const unsigned end = min(begin + part, placement.total);
  if (threadIdx.x < 4 * warp_size)
    sample_order<Real, Dimensions>(placement, begin + threadIdx.x, &tables->findings);
  bool usable = true;
  for (unsigned start = begin; start < end; start += stretch) {
    place_in_turns<Real, Dimensions, turns>(
        placement, start, [] {},
        [&](int turn, bool /*has_point*/, const Placed<Real, Dimensions>& placed) {
          if (start + slot_in(turn) < end) atomicAdd(&points[placed.step >> range_bits], 1);
          usable = usable && placed.usable;
        });
  }
  if (!usable) atomicOr(&tables->findings.unusable, 1);
  __syncthreads();
  for (unsigned range = threadIdx.x; range < max_ranges; range += block_threads) {
    if (points[range] > 0) atomicAdd(&tables->range_points[range], points[range]);
  }
}

struct alignas(16) MergingMemory {
  unsigned points_before[max_ranges + 4];
  unsigned buckets_before[max_ranges + 4];
  std::uint16_t ends[max_ranges];  ///< Of the bucket that would start with each range.
};

/// One block. Each bucket starts where the one before it ends, which only one thread can follow. So
/// a few threads each take a part of the ranges, at the cost of a bucket that is not full.
__global__ void __launch_bounds__(block_threads)
    merge_ranges(Ranges ranges, bool has_pages, BucketTables* tables) {
  constexpr int parts = 8;
  MergingMemory& shared = *dynamic_shared_memory<MergingMemory>();
  const int count = ranges.count();
  const auto for_own_ranges = [&](auto work) {
    for (int range = static_cast<int>(threadIdx.x); range < count; range += block_threads)
      work(range);
  };
  const Counters points(shared.points_before, count);
  const Counters starts(shared.buckets_before, count);
  points.clear();
  starts.clear();
  for_own_ranges([&](int range) { points[range] = tables->range_points[range]; });
  points.scan();

  bool gives_up = tables->findings.unusable != 0 || (has_pages && !tables->findings.is_scattered());
  for_own_ranges([&](int range) {
    shared.ends[range] = bucket_end(ranges, shared.points_before, range);
    gives_up = gives_up || shared.ends[range] == range;
  });
  if (__syncthreads_or(gives_up ? 1 : 0) != 0) return;
  if (const auto part = static_cast<int>(threadIdx.x); part < parts) {
    for (int range = count * part / parts; range < count * (part + 1) / parts;
         range = shared.ends[range])
      starts[range] = 1;
  }
  starts.scan();
  if (starts[count] > max_buckets) return;

  Buckets& buckets = tables->buckets;
  for_own_ranges([&](int range) {
    buckets.of_range[range] = starts[range + 1] - 1;
    if (starts[range + 1] > starts[range])
      buckets.starts[starts[range]] = {static_cast<unsigned>(range) << ranges.bits, points[range]};
  });
  if (threadIdx.x > 0) return;
  buckets.starts[starts[count]] = {ranges.steps, points[count]};
  tables->findings.buckets = starts[count];
}

/// What a block knows of one point of its page. Until its bucket is sorted, the point's place has
/// the tag above it.
struct Label {
  unsigned tag : column_tag_bits;
  /// First its rank among the page's points of the same bucket, and then its `Origin`.
  unsigned number : place_bits - bucket_bits;
  unsigned bucket : bucket_bits;
};

template <typename Real>
struct alignas(16) DealingMemory {
  union {
    Label labels[page_points<Real>];
    Bits<Real> words[page_points<Real>];
  };
  unsigned starts[max_buckets + 1];  ///< Of each bucket's run, in the page.
  unsigned shifts[max_buckets + 1];  ///< From there to the sorted arrays.
  std::uint16_t bucket_of_range[max_ranges];
};

template <typename Real, int Dimensions, int Words>
__global__ void __launch_bounds__(block_threads)
    deal_to_buckets(const __grid_constant__ Placement placement, int range_bits,
                    BucketTables* tables, const SortedArrays<Real> sorted) {
  constexpr int turns = page_points<Real> / block_threads;
  static_assert(sizeof(DealingMemory<Real>::bucket_of_range) == block_threads * sizeof(uint4));
  DealingMemory<Real>& shared = *dynamic_shared_memory<DealingMemory<Real>>();
  const Buckets& buckets = tables->buckets;
  const unsigned bucket_count = tables->findings.buckets;
  const Counters starts(shared.starts, bucket_count);
  __pipeline_memcpy_async(reinterpret_cast<uint4*>(shared.bucket_of_range) + threadIdx.x,
                          reinterpret_cast<const uint4*>(buckets.of_range) + threadIdx.x,
                          sizeof(uint4));
  __pipeline_commit();
  if (bucket_count == 0) return __pipeline_wait_prior(0);

  const unsigned start = blockIdx.x * page_points<Real>;
  const unsigned size = min(placement.total - start, page_points<Real>);
  Label labels[turns];
  Bits<Real> words[turns][Words];
  place_in_turns<Real, Dimensions, turns>(
      placement, start,
      [&] {
        __pipeline_wait_prior(0);
        starts.clear();
      },
      [&](int turn, bool has_point, const Placed<Real, Dimensions>& placed) {
        const unsigned bucket = shared.bucket_of_range[placed.step >> range_bits];
        labels[turn] = {placed.column, has_point ? atomicAdd(&starts[bucket], 1) : 0, bucket};
        for (int axis = 0; axis < Words; ++axis) words[turn][axis] = placed.words[axis];
      });
  starts.scan();
  for (unsigned bucket = threadIdx.x; bucket < bucket_count; bucket += block_threads) {
    const unsigned run = starts[bucket + 1] - starts[bucket];
    if (run == 0) continue;
    shared.shifts[bucket] =
        buckets.starts[bucket].point + atomicAdd(&tables->taken[bucket], run) - starts[bucket];
  }

  unsigned slots[turns];
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    Label label = labels[turn];
    slots[turn] = slot_in(turn) < size ? starts[label.bucket] + label.number : slot_in(turn);
    label.number = slot_in(turn);
    shared.labels[slots[turn]] = label;
  }
  __syncthreads();
  unsigned targets[turns];
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const unsigned slot = slot_in(turn);
    if (slot >= size) continue;
    const Label label = shared.labels[slot];
    targets[turn] = shared.shifts[label.bucket] + slot;
    const bool is_paged = start < sorted.paged;
    sorted.places[targets[turn]] =
        unsigned{label.tag} << place_bits | (start + (is_paged ? slot : label.number));
    if (is_paged) sorted.origins[start + slot] = label.number;
  }
#pragma unroll
  for (int axis = 0; axis < Words; ++axis) {
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) shared.words[slots[turn]] = words[turn][axis];
    __syncthreads();
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      if (slot_in(turn) < size) sorted.words_of(axis)[targets[turn]] = shared.words[slot_in(turn)];
    }
  }
}

/// A 16-bit number for each of a thread's points of a bucket, in its registers.
template <typename Real>
class OwnNumbers {
 public:
  static constexpr int turns = most_bucket_points(sizeof(Real) == 8) / block_threads;

  [[nodiscard]] __device__ __forceinline__ unsigned operator[](int turn) const {
    return turn % 2 == 0 ? pairs_[turn / 2] & 0xFFFFU : pairs_[turn / 2] >> 16U;
  }
  __device__ __forceinline__ void set(int turn, unsigned number) {
    pairs_[turn / 2] = __byte_perm(pairs_[turn / 2], number, turn % 2 == 0 ? 0x3254 : 0x5410);
  }

 private:
  unsigned pairs_[turns / 2] = {};
};

/// Calls `work(turn, load(point))` for the thread's points of a bucket. Several loads wait
/// together. No work starts before the whole block has got here.
template <typename Real, int Batches, typename Load, typename Work>
__device__ __forceinline__ void for_own_points(unsigned size, Load load, Work work) {
  constexpr int together = OwnNumbers<Real>::turns / Batches;
#pragma unroll
  for (int first = 0; first < OwnNumbers<Real>::turns; first += together) {
    if (first * block_threads >= size) break;
    decltype(load(0)) loaded[together];
#pragma unroll
    for (int turn = 0; turn < together; ++turn)
      loaded[turn] = load(min(slot_in(first + turn), size - 1));
    if (first == 0) __syncthreads();
#pragma unroll
    for (int turn = 0; turn < together; ++turn) {
      if (slot_in(first + turn) < size) work(first + turn, loaded[turn]);
    }
  }
}

/// Moves the bits of `mask` in each of the thread's elements to its slot.
template <typename Real, typename Element>
__device__ __forceinline__ void rearrange(Element* array, unsigned size,
                                          const OwnNumbers<Real>& slots, Element mask) {
  Element* const staged = dynamic_shared_memory<Element>();
  for_own_points<Real, sizeof(Real) == 8 ? 2 : 3>(
      size, [&](unsigned point) { return load_streaming(array + point); },
      [&](int turn, Element element) { staged[slots[turn]] = element & mask; });
  __syncthreads();
#pragma unroll 4
  for (unsigned index = threadIdx.x; index < size; index += block_threads)
    store_streaming(array + index, staged[index]);
}

template <typename Real, int Dimensions>
__device__ __forceinline__ void sort_bucket(const Placement& placement, BucketTables* tables,
                                            const SortedArrays<Real>& sorted, unsigned* ends,
                                            unsigned bucket) {
  const BucketStart first = tables->buckets.starts[bucket];
  const BucketStart next = tables->buckets.starts[bucket + 1];
  const unsigned size = next.point - first.point;
  const unsigned steps = next.step - first.step;
  const unsigned step_keys = placement.step_keys;
  const unsigned first_column = first.step / placement.tiling.slab_steps();
  unsigned* const places = sorted.places + first.point;
  const auto words = [&](int axis) { return sorted.words_of(axis) + first.point; };

  OwnNumbers<Real> own;  // First the keys, and then the slots.
  const Counters next_slots(dynamic_shared_memory<unsigned>(), steps * step_keys);
  next_slots.clear();
  for_own_points<Real, sizeof(Real) == 8 ? 4 : 6>(
      size,
      [&](unsigned point) {
        const unsigned tag = places[point] >> place_bits;
        const unsigned column = first_column + (tag - first_column) % (1U << column_tag_bits);
        const int plane = plane_of_word<Real>(words(0)[point], Dimensions);
        const int x = x_of_word<Real>(words(Dimensions - 1)[point], Dimensions);
        return placement.key_of<Dimensions>(column, plane, x) - first.step * step_keys;
      },
      [&](int turn, unsigned key) {
        own.set(turn, key);
        atomicAdd(&next_slots[key], 1);
      });
  next_slots.scan();

  unsigned occupied = 0;
  for (unsigned turn = 0; turn * block_threads < steps; ++turn) {
    const unsigned step = min(slot_in(turn), steps - 1);
    const unsigned end = next_slots[(step + 1) * step_keys];
    if (step == slot_in(turn)) ends[first.step + step] = first.point + end;
    occupied += __syncthreads_count(step == slot_in(turn) && end > next_slots[step * step_keys]);
  }
  if (threadIdx.x == 0) {
    atomicAdd(&tables->findings.steps.compared, size);
    atomicAdd(&tables->findings.steps.different, occupied);
  }
#pragma unroll
  for (int turn = 0; turn < OwnNumbers<Real>::turns; ++turn) {
    if (slot_in(turn) < size) own.set(turn, atomicAdd(&next_slots[own[turn]], 1));
  }

  rearrange(places, size, own, (1U << place_bits) - 1);
#pragma unroll 1
  for (int axis = 0; placement.has_word<Dimensions>(axis); ++axis)
    rearrange(words(axis), size, own, ~Bits<Real>{0});
}

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(block_threads)
    sort_each_bucket(const __grid_constant__ Placement placement, BucketTables* tables,
                     const SortedArrays<Real> sorted, unsigned* ends) {
  for (unsigned bucket = blockIdx.x; bucket < tables->findings.buckets; bucket += gridDim.x) {
    sort_bucket<Real, Dimensions>(placement, tables, sorted, ends, bucket);
    __syncthreads();
  }
}

}  // namespace

template <typename Real>
void sort_by_buckets(const Device& device, const Placement& placement, const Ranges& ranges,
                     BucketTables* tables, const SortedArrays<Real>& sorted, unsigned* ends) {
  static_assert(sizeof(DealingMemory<Real>) == dealing_bytes);
  // See `choose_ranges` for the room that a card has beyond `dealing_bytes`.
  static_assert(sizeof(MergingMemory) <= dealing_bytes + 256);
  const DeviceScope scope(device);
  const auto launch = [&](unsigned blocks, int shared_bytes, auto kernel,
                          const auto&... arguments) {
    if (shared_bytes > 0) allow_shared_bytes(kernel, shared_bytes);
    Launch{"sorting the points", scope.stream(), blocks, block_threads, shared_bytes}(kernel,
                                                                                      arguments...);
  };
  const int multiprocessors = device.hardware().multiprocessors;
  with_constant<1, max_dimensions>(placement.tiling.dimensions, [&](auto axes) {
    launch(multiprocessors, 0, count_ranges<Real, axes>, placement, ranges.bits, tables);
    launch(1, sizeof(MergingMemory), merge_ranges, ranges, sorted.paged > 0, tables);
    launch(divide_up(placement.total, page_points<Real>), dealing_bytes,
           placement.tiling.point_words < axes ? deal_to_buckets<Real, axes, std::min<int>(axes, 2)>
                                               : deal_to_buckets<Real, axes, axes>,
           placement, ranges.bits, tables, sorted);
    launch(multiprocessors, ranges.bucket_points * int{sizeof(Real)}, sort_each_bucket<Real, axes>,
           placement, tables, sorted, ends);
  });
}

template void sort_by_buckets(const Device&, const Placement&, const Ranges&, BucketTables*,
                              const SortedArrays<float>&, unsigned*);
template void sort_by_buckets(const Device&, const Placement&, const Ranges&, BucketTables*,
                              const SortedArrays<double>&, unsigned*);

}  // namespace nufft::cuda
