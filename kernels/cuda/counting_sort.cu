// Counts the points of each key, and then writes each index straight to its place. That is quicker
// than a radix sort, and needs fewer arrays, where those writes stay in the cache: for few points,
// or for points in the order of a trajectory. But the order within a key is up to the card.
//
// For few points a launch takes longer than a pass. So all passes are then one kernel, whose blocks
// stay on the card and wait for each other in between. More points gain from a kernel for each
// pass, which needs fewer registers and has more blocks under way.

#include <cooperative_groups.h>

#include "core/dispatch.hpp"
#include "cuda/block_scan.cuh"
#include "cuda/counting_sort.cuh"
#include "cuda/point_passes.cuh"

namespace nufft::cuda {
namespace {

/// On each multiprocessor.
constexpr int resident_blocks = 3;
/// One kernel does all passes while each of its blocks has at most so many shares of the points.
constexpr int most_turns = 3;

/// Neighbouring lanes of a warp that have the same key, and so share one atomic addition.
struct KeySharers {
  /// The whole warp calls it.
  __device__ KeySharers(unsigned key) {
    const int lane = static_cast<int>(threadIdx.x % warp_size);
    const unsigned starts =
        __ballot_sync(whole_warp, key != __shfl_up_sync(whole_warp, key, 1)) | 1U;
    const unsigned so_far = (2U << lane) - 1;
    leader = 31 - __clz(static_cast<int>(starts & so_far));
    count = __clz(static_cast<int>(__brev(starts & ~so_far))) - leader;
    rank = lane - leader;
  }

  int leader;
  int count;
  int rank;
};

/// For a lane that has no point.
constexpr unsigned no_key = ~0U;

/// The points of each key, four keys to a word. Each block takes a stretch of the words.
class Counts {
 public:
  __device__ Counts(uint4* words, unsigned size)
      : words_(words),
        first_(min(blockIdx.x * divide_up(size, gridDim.x), size)),
        end_(min(first_ + divide_up(size, gridDim.x), size)) {}

  /// Returns the count before.
  __device__ __forceinline__ unsigned add(unsigned key, unsigned count) const {
    return atomicAdd(&words_->x + key, count);
  }

  __device__ void clear() const {
    for (unsigned word = first_ + threadIdx.x; word < end_; word += plain_block) words_[word] = {};
  }

  __device__ void sum_stretch(unsigned* sums) const {
    unsigned own = 0;
    for (unsigned word = first_ + threadIdx.x; word < end_; word += plain_block)
      own += total(words_[word]);
    const unsigned sum = block_sums(own).total;
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
  }

  /// Replaces each count by the sum of those before it.
  __device__ void scan(const unsigned* stretches) const {
    unsigned own = 0;
    for (unsigned block = threadIdx.x; block < blockIdx.x; block += plain_block)
      own += stretches[block];
    unsigned carried = block_sums(own).total;
    for (unsigned start = first_; start < end_; start += plain_block) {
      const unsigned word = start + threadIdx.x;
      const uint4 four = word < end_ ? words_[word] : uint4{};
      const BlockSums sums = block_sums(total(four));
      const unsigned before = carried + sums.before;
      carried += sums.total;
      if (word < end_)
        words_[word] = {before, before + four.x, before + four.x + four.y,
                        before + total(four) - four.w};
    }
  }

 private:
  static __device__ unsigned total(uint4 four) { return four.x + four.y + four.z + four.w; }

  static __device__ BlockSums block_sums(unsigned own) {
    const BlockSums sums = scan_block<plain_block>(own);
    __syncthreads();
    return sums;
  }

  uint4* words_;
  unsigned first_;
  unsigned end_;
};

/// `next` holds the next free place of each key. With `Keeps`, see `store_to_keep`.
template <bool Keeps>
__device__ __forceinline__ void take_places(const unsigned* keys, const Counts& next,
                                            unsigned* indices, unsigned count, unsigned block) {
  unsigned own[points_per_thread];
  unsigned places[points_per_thread];
  int leaders[points_per_thread];
  int ranks[points_per_thread];
#pragma unroll
  for (int turn = 0; turn < points_per_thread; ++turn) {
    const unsigned index = index_in_turn<points_per_thread>(turn, block);
    own[turn] = index < count ? load_streaming(keys + index) : no_key;
  }
#pragma unroll
  for (int turn = 0; turn < points_per_thread; ++turn) {
    const KeySharers sharers(own[turn]);
    leaders[turn] = sharers.leader;
    ranks[turn] = sharers.rank;
    places[turn] =
        sharers.rank == 0 && own[turn] != no_key ? next.add(own[turn], sharers.count) : 0;
  }
#pragma unroll
  for (int turn = 0; turn < points_per_thread; ++turn) {
    const unsigned place = __shfl_sync(whole_warp, places[turn], leaders[turn]) + ranks[turn];
    if (own[turn] == no_key) continue;
    const unsigned index = index_in_turn<points_per_thread>(turn, block);
    if constexpr (Keeps) {
      store_to_keep(indices + place, index);
    } else {
      indices[place] = index;
    }
  }
}

/// The arrays of one sort.
struct Tally {
  uint4* count_words;
  unsigned word_count;
  unsigned* keys;  ///< Of each point.
  unsigned* sums;  ///< Of each block's stretch of the counts.

  [[nodiscard]] __device__ Counts counts() const { return {count_words, word_count}; }
};

/// Additions to one counter take turns, 5 ns each, and all the spokes of a 3D radial scan add to
/// the same few. So a block takes many spokes, and counts the first keys that it meets in shared
/// memory. The whole block makes and ends it.
class EarlyCounts {
 public:
  __device__ EarlyCounts(const Counts& counts) : counts_(counts) {
    for (unsigned slot = threadIdx.x; slot < slots; slot += plain_block)
      entries()[slot] = {no_key, 0};
    __syncthreads();
  }
  __device__ ~EarlyCounts() {
    __syncthreads();
    for (unsigned slot = threadIdx.x; slot < slots; slot += plain_block) {
      const Entry entry = entries()[slot];
      if (entry.count > 0) counts_.add(entry.key, entry.count);
    }
  }

  __device__ __forceinline__ void add(unsigned key, unsigned count) const {
    Entry& entry = entries()[__umulhi(key * 0x9E3779B1U, slots)];
    const unsigned owner = atomicCAS(&entry.key, no_key, key);
    if (owner == no_key || owner == key) {
      atomicAdd(&entry.count, count);
    } else {
      counts_.add(key, count);
    }
  }

 private:
  static constexpr unsigned slots = 1024;
  struct Entry {
    unsigned key;
    unsigned count;
  };
  static __device__ __forceinline__ Entry* entries() {
    __shared__ Entry memory[slots];
    return memory;
  }

  Counts counts_;
};

template <typename Real, int Dimensions, typename AnyCounts>
__device__ __forceinline__ void count_keys(const Placement& placement, const Tally& tally,
                                           const AnyCounts& counts, unsigned block,
                                           Findings* findings) {
  find_keys<Real, Dimensions>(placement, block, findings,
                              [&](unsigned index, bool has_point, unsigned key) {
                                if (has_point) tally.keys[index] = key;
                                const KeySharers sharers(has_point ? key : no_key);
                                if (has_point && sharers.rank == 0) counts.add(key, sharers.count);
                              });
}

/// All blocks of a cooperative launch call it.
__device__ __forceinline__ void scan_counts(const Tally& tally) {
  tally.counts().sum_stretch(tally.sums);
  cooperative_groups::this_grid().sync();
  tally.counts().scan(tally.sums);
}

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block, resident_blocks)
    all_passes(const __grid_constant__ Placement placement,
               const __grid_constant__ Division division, Tally tally,
               const SortedArrays<Real> sorted, Findings* findings) {
  const cooperative_groups::grid_group all_blocks = cooperative_groups::this_grid();
  const unsigned blocks = point_blocks(placement);
  if (all_blocks.thread_rank() == 0) *findings = {};
  tally.counts().clear();
  all_blocks.sync();
  for (unsigned block = blockIdx.x; block < blocks; block += gridDim.x)
    count_keys<Real, Dimensions>(placement, tally, tally.counts(), block, findings);
  all_blocks.sync();
  scan_counts(tally);
  all_blocks.sync();
  for (unsigned block = blockIdx.x; block < blocks; block += gridDim.x)
    take_places<false>(tally.keys, tally.counts(), sorted.places, placement.total, block);
  all_blocks.sync();
  for (unsigned block = blockIdx.x; block < record_blocks(placement, division); block += gridDim.x)
    write_records<Real, Dimensions, points_per_thread>(placement, division, sorted, block,
                                                       findings);
}

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block)
    counting_pass(const __grid_constant__ Placement placement, Tally tally, Findings* findings) {
  if constexpr (Dimensions < 3) {
    count_keys<Real, Dimensions>(placement, tally, tally.counts(), blockIdx.x, findings);
  } else {
    const EarlyCounts counts(tally.counts());
    for (unsigned block = blockIdx.x; block < point_blocks(placement); block += gridDim.x)
      count_keys<Real, Dimensions>(placement, tally, counts, block, findings);
  }
}

__global__ void __launch_bounds__(plain_block, resident_blocks) scanning_pass(Tally tally) {
  scan_counts(tally);
}

template <bool Keeps>
__global__ void __launch_bounds__(plain_block)
    placing_pass(Tally tally, unsigned* indices, unsigned count) {
  take_places<Keeps>(tally.keys, tally.counts(), indices, count, blockIdx.x);
}

}  // namespace

std::int64_t counting_scratch_bytes(const Hardware& hardware) {
  return std::int64_t{hardware.multiprocessors} * resident_blocks * sizeof(unsigned);
}

template <typename Real>
void sort_by_counts(Device& device, const Placement& placement, const Division& division,
                    const SortedArrays<Real>& sorted, Findings* findings) {
  auto* const keys = reinterpret_cast<unsigned*>(sorted.words);
  const Tally tally{reinterpret_cast<uint4*>(findings + 1),
                    static_cast<unsigned>(divide_up<std::int64_t>(division.policy.keys(), 4)), keys,
                    keys + sorted.pitch};
  const unsigned blocks = point_blocks(placement);
  const unsigned scan_blocks = divide_up(tally.word_count, unsigned{plain_block});
  const unsigned room = device.hardware().multiprocessors * resident_blocks;
  const DeviceScope scope(device);
  const auto launch = [&](unsigned count) {
    return Launch{"sorting the points", scope.stream(), count, plain_block};
  };
  with_constant<1, max_dimensions>(placement.tiling.dimensions, [&](auto dimensions) {
    if (blocks <= most_turns * room) {
      return launch(std::min(std::max(record_blocks(placement, division), scan_blocks), room))
          .cooperatively(all_passes<Real, dimensions>, placement, division, tally, sorted,
                         findings);
    }
    device.zero(findings, sizeof *findings + tally.word_count * sizeof(uint4));
    const unsigned most_counting =
        dimensions == 3 ? 16 * device.hardware().multiprocessors : blocks;
    launch(std::min(blocks, most_counting))(counting_pass<Real, dimensions>, placement, tally,
                                            findings);
    launch(std::min(scan_blocks, room)).cooperatively(scanning_pass, tally);
    SortedArrays<Real> placed = sorted;
    placed.keeps_places =
        2 * sorted.pitch * std::int64_t{sizeof(unsigned)} > device.hardware().cache_bytes;
    launch(blocks)(placed.keeps_places ? placing_pass<true> : placing_pass<false>, tally,
                   sorted.places, placement.total);
    launch(record_blocks(placement, division))(make_words<Real, dimensions, points_per_thread>,
                                               placement, division, placed, findings);
  });
}

template void sort_by_counts(Device&, const Placement&, const Division&, const SortedArrays<float>&,
                             Findings*);
template void sort_by_counts(Device&, const Placement&, const Division&,
                             const SortedArrays<double>&, Findings*);

}  // namespace nufft::cuda
