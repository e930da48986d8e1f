#pragma once

// The first passes of the bucket sort, which bring each point to its bucket. The whole block calls
// each function.

#include "cuda/block_counters.cuh"
#include "cuda/bucket_sort.cuh"

namespace nufft::cuda {

/// As many as a thread can hold in registers. A page of values is no longer.
template <typename Real>
constexpr int page_turns(int point_words) {
  return sizeof(Real) == 4 ? 8 : point_words < 3 ? 6 : 4;
}

/// Located points, a few in each thread's registers.
template <typename Real, int Words>
struct Page {
  static constexpr int turns = page_turns<Real>(Words);

  unsigned start;  ///< Among the caller's points.
  unsigned size;
  unsigned steps[turns];
  Bits<Real> words[turns][Words];
  bool usable;
};

/// Calls `use(turn, has_point, placed)` for the thread's share of `size` points from `start` on. If
/// there are none, `start` must be that of the end.
template <typename Real, int Dimensions, int Count, typename Use>
__device__ __forceinline__ void place_in_turns(const Placement& placement, unsigned start,
                                               unsigned size, Use use) {
  constexpr int together = Dimensions == 1 ? Count : turns_together;
  const Turns turns(size);
#pragma unroll
  for (int first = 0; first < Count; first += together) {
    if (first > 0 && first * bucket_threads >= size) break;
    unsigned own[together];
    for (int turn = 0; turn < together; ++turn) own[turn] = start + turns.safe_slot(first + turn);
    Coordinates<Dimensions> points[together];
    read_points(placement, own, points);
#pragma unroll
    for (int turn = 0; turn < together && first + turn < Count; ++turn)
      use(first + turn, turns.has(first + turn),
          place_point<Real>(placement, own[turn], points[turn]));
  }
}

/// It has up to `size` points.
template <typename Real, int Dimensions, int Words>
__device__ __forceinline__ Page<Real, Words> locate_page(const Placement& placement, unsigned start,
                                                         unsigned size) {
  Page<Real, Words> page{.start = min(start, placement.total), .usable = true};
  page.size = min(placement.total - page.start, size);
  place_in_turns<Real, Dimensions, page.turns>(
      placement, page.start, page.size,
      [&](int turn, bool /*has_point*/, const Placed<Real, Dimensions>& placed) {
        page.steps[turn] = placed.step;
        for (int word = 0; word < Words; ++word) page.words[turn][word] = placed.words[word];
        page.usable = page.usable && placed.usable;
      });
  return page;
}

/// What a block knows of one point of its page. Bit-fields would take twice the instructions.
class Label {
 public:
  Label() = default;
  /// The `tag` is shifted to where it goes above the point's place. The `number` is first the
  /// point's rank among the page's points of the same bucket, and then its `Origin`.
  __device__ __forceinline__ Label(unsigned tag, unsigned number, unsigned bucket)
      : bits_(opaque(tag | number << bucket_bits | bucket)) {}

  [[nodiscard]] __device__ __forceinline__ unsigned tag() const { return bits_ & ~below_tag; }
  [[nodiscard]] __device__ __forceinline__ unsigned number() const {
    return (bits_ & below_tag) >> bucket_bits;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned bucket() const { return bits_ & max_buckets; }

 private:
  static constexpr unsigned below_tag = ~0U >> most_tag_bits;
  static_assert(page_turns<float>(1) * bucket_threads << bucket_bits <= below_tag + 1);

  unsigned bits_;
};

template <typename Real>
struct alignas(16) DealingMemory {
  union {
    struct {
      unsigned points_before[max_ranges + 4];  ///< First the block's own count of each range.
      unsigned buckets_before[max_ranges + 4];
    } ranges;
    struct {
      unsigned starts[max_buckets + 1];  ///< Of each bucket's run, in the page.
      union {
        struct {
          unsigned shifts[max_buckets + 1];  ///< From there to the sorted arrays.
          Label labels[page_turns<Real>(1) * bucket_threads];
        } order;
        Bits<Real> words[page_turns<Real>(1) * bucket_threads];
      };
    } page;
  };
  unsigned first_points[max_buckets + 1];
  std::uint16_t bucket_of_range[max_ranges];
};

/// Each block does it for itself, which is quicker than to wait for one. Returns the number of
/// buckets, or 0 where the points fit none.
template <typename Real>
__device__ __forceinline__ unsigned merge_ranges(const Ranges& ranges, DealingMemory<Real>& shared,
                                                 BucketTables* tables) {
  const int count = ranges.count();
  const BlockCounters points(shared.ranges.points_before, count);
  const BlockCounters starts(shared.ranges.buckets_before, count);
#pragma unroll
  for (int turn = 0; turn < max_ranges / 4 / bucket_threads; ++turn) {
    const int four = turn * bucket_threads + static_cast<int>(threadIdx.x);
    if (4 * four < count) {
      reinterpret_cast<uint4*>(&points[0])[four] =
          reinterpret_cast<const uint4*>(tables->range_points)[four];
    }
  }
  starts.clear();
  points.scan();

  bool fits = true;
  for (int part = static_cast<int>(threadIdx.x); part < ranges.parts; part += bucket_threads)
    fits = fits && cut_part(ranges, &points[0], part, [&](int range) { starts[range] = 1; });
  if (__syncthreads_and(fits ? 1 : 0) == 0) return 0;
  starts.scan();
  const unsigned buckets = starts[count];
  if (buckets > max_buckets) return 0;

  for (unsigned range = threadIdx.x; range < count; range += bucket_threads) {
    const unsigned bucket = starts[range + 1] - 1;
    shared.bucket_of_range[range] = bucket;
    if (bucket < starts[range]) continue;
    shared.first_points[bucket] = points[range];
    if (blockIdx.x == 0) tables->starts[bucket] = {range << ranges.bits, points[range]};
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    tables->starts[buckets] = {ranges.steps, points[count]};
    tables->findings.buckets = buckets;
  }
  __syncthreads();
  BlockCounters(shared.page.starts, buckets).clear();
  __syncthreads();
  return buckets;
}

/// Orders a page by bucket in shared memory, and appends each run to its bucket's stretch of the
/// sorted arrays. The runs' starts are zero before and after.
template <typename Real, int Words>
__device__ __forceinline__ void deal_page(const Page<Real, Words>& page, const Tiling& tiling,
                                          const Ranges& ranges, unsigned buckets,
                                          DealingMemory<Real>& shared, BucketTables* tables,
                                          const SortedArrays<Real>& sorted) {
  constexpr int turns = Page<Real, Words>::turns;
  // Slots beyond the page's end stay where they are. Only what leaves the block needs a test.
  const Turns points(page.size);
  auto& order = shared.page.order;
  const BlockCounters starts(shared.page.starts, buckets);
  const int column_bits = __ffs(tiling.slab_steps()) - 1;
  Label labels[turns] = {};
  points.for_all<turns>([&](int turn, unsigned /*slot*/) {
    const unsigned bucket = shared.bucket_of_range[page.steps[turn] >> ranges.bits];
    labels[turn] = {page.steps[turn] >> column_bits << ranges.place_bits,
                    points.has(turn) ? atomicAdd(&starts[bucket], 1) : 0, bucket};
  });
  starts.scan();
  for (unsigned bucket = threadIdx.x; bucket < buckets; bucket += bucket_threads) {
    const unsigned run = starts[bucket + 1] - starts[bucket];
    if (run == 0) continue;
    order.shifts[bucket] =
        shared.first_points[bucket] + atomicAdd(&tables->taken[bucket], run) - starts[bucket];
  }

  unsigned slots[turns] = {};
  points.for_all<turns>([&](int turn, unsigned slot) {
    const Label label = labels[turn];
    const unsigned ordered = starts[label.bucket()] + label.number();
    slots[turn] = points.has(turn) ? ordered : slot;
    order.labels[slots[turn]] = {label.tag(), slot, label.bucket()};
  });
  __syncthreads();
  starts.clear();
  unsigned targets[turns] = {};
  const bool is_paged = page.start < sorted.paged;
  points.for_all<turns>([&](int turn, unsigned slot) {
    const Label label = order.labels[slot];
    targets[turn] = order.shifts[label.bucket()] + slot;
    const unsigned place = label.tag() | (page.start + (is_paged ? slot : label.number()));
    if (points.has(turn)) sorted.places[targets[turn]] = place;
  });
  if (is_paged) {
    points.for_each<turns>([&](int /*turn*/, unsigned slot) {
      sorted.origins[page.start + slot] = order.labels[slot].number();
    });
  }
#pragma unroll
  for (int word = 0; word < Words; ++word) {
    __syncthreads();
    points.for_all<turns>([&](int turn, unsigned /*slot*/) {
      shared.page.words[slots[turn]] = page.words[turn][word];
    });
    __syncthreads();
    points.for_each<turns>([&](int turn, unsigned slot) {
      sorted.words_of(word)[targets[turn]] = shared.page.words[slot];
    });
  }
}

}  // namespace nufft::cuda
