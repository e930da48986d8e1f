#pragma once

// The last pass of the bucket sort, in which a block sorts one bucket where it lies. The whole
// block calls each function.

#include "cuda/block_counters.cuh"
#include "cuda/bucket_sort.cuh"

namespace nufft::cuda {

template <typename Real>
class Bucket {
 public:
  __device__ __forceinline__ Bucket(const BucketTables& tables, unsigned number)
      : number_(number),
        first_(tables.starts[number]),
        size_(tables.starts[number + 1].point - first_.point),
        steps_(tables.starts[number + 1].step - first_.step) {}

  /// Gives each point its slot. That leaves the end of each key's points in shared memory.
  template <int Dimensions>
  __device__ __forceinline__ void find_slots(const Placement& placement, int place_bits,
                                             const SortedArrays<Real>& sorted) {
    const unsigned step_keys = placement.step_keys;
    const unsigned first_column = first_.step / placement.tiling.slab_steps();
    const BlockCounters next_slots(dynamic_shared_memory<unsigned>(), steps_ * step_keys);
    next_slots.clear();
    for_own_points<sizeof(Real) == 8 ? 7 : 8>(
        [&](unsigned slot) {
          const unsigned point = first_.point + slot;
          const unsigned tag = sorted.places[point] >> place_bits;
          const unsigned column = first_column + ((tag - first_column) & ~0U >> place_bits);
          const int plane = plane_of_word<Real>(sorted.words_of(0)[point], Dimensions);
          const int x = Dimensions == 3
                            ? 0
                            : x_of_word<Real>(sorted.words_of(Dimensions - 1)[point], Dimensions);
          return placement.key_of<Dimensions>(column, plane, x) - first_.step * step_keys;
        },
        [&](int turn, unsigned key) {
          set_own(turn, key);
          atomicAdd(&next_slots[key], 1);
        });
    next_slots.scan();
    Turns(size_).for_each<turns>(
        [&](int turn, unsigned /*slot*/) { set_own(turn, atomicAdd(&next_slots[own(turn)], 1)); });
    __syncthreads();
  }

  /// Makes the items of the bucket's share of each column, from those ends.
  __device__ __forceinline__ void divide(const Division& whole) const {
    constexpr unsigned most_columns = 1 << most_tag_bits;
    Division division = whole;
    division.keys.ends = dynamic_shared_memory<unsigned>();
    division.keys.first_key = static_cast<int>(first_.step) * whole.policy.step_keys;
    division.keys.first_point = first_.point;
    division.keys.last_end = static_cast<int>(steps_) * whole.policy.step_keys - 1;
    division.items += number_;
    const unsigned slab_steps = whole.tiling.slab_steps();
    const unsigned column = first_.step / slab_steps + threadIdx.x % most_columns;
    constexpr unsigned makers = bucket_threads / most_columns - 1;  // To a column.
    const unsigned maker = threadIdx.x / most_columns;
    if (maker == makers) {
      if (whole.policy.finds_footprint) note_zones(division, column, division.points_of(column));
    } else if (column <= (first_.step + steps_) / slab_steps && column < whole.columns) {
      // The next bucket's first column counts too, so that no item is left unmade.
      make_items(division, column, division.points_of(column), maker, makers);
    }
  }

  /// Where a step has one key.
  __device__ __forceinline__ void count_steps(NeighbourSample& sample) const {
    const unsigned* const ends = dynamic_shared_memory<unsigned>();
    unsigned occupied = 0;
    for (unsigned turn = 0; turn * bucket_threads < steps_; ++turn) {
      const unsigned step = turn * bucket_threads + threadIdx.x;
      occupied +=
          __syncthreads_count(step < steps_ && ends[step] > (step > 0 ? ends[step - 1] : 0));
    }
    if (threadIdx.x == 0) sample.add(size_, occupied);
  }

  /// Moves the bits of `mask` in each of the bucket's elements to its slot.
  template <typename Element>
  __device__ __forceinline__ void rearrange(Element* array, Element mask) {
    for (unsigned& pair : pairs_) pair = opaque(pair);
    Element* const staged = dynamic_shared_memory<Element>();
    array += first_.point;
    asm volatile("" : "+l"(array));  // See `opaque`.
    for_own_points<sizeof(Real) == 8 ? 7 : 12>(
        [&](unsigned slot) { return load_streaming(array + slot); },
        [&](int turn, Element element) { staged[own(turn)] = element & mask; });
    __syncthreads();
#pragma unroll 4
    for (unsigned slot = threadIdx.x; slot < size_; slot += bucket_threads)
      store_streaming(array + slot, staged[slot]);
  }

 private:
  static constexpr int turns = most_bucket_points(sizeof(Real) == 8) / bucket_threads;

  [[nodiscard]] __device__ __forceinline__ unsigned own(int turn) const {
    return turn % 2 == 0 ? pairs_[turn / 2] & 0xFFFFU : pairs_[turn / 2] >> 16U;
  }
  __device__ __forceinline__ void set_own(int turn, unsigned number) {
    pairs_[turn / 2] = __byte_perm(pairs_[turn / 2], number, turn % 2 == 0 ? 0x3254 : 0x5410);
  }

  /// Calls `work(turn, load(slot))` for the thread's points. Several loads wait together. No work
  /// starts before the whole block has got here.
  template <int Together, typename Load, typename Work>
  __device__ __forceinline__ void for_own_points(Load load, Work work) const {
    static_assert(turns % Together == 0);
    const Turns points(size_);
#pragma unroll
    for (int first = 0; first < turns; first += Together) {
      if (first * bucket_threads >= size_) break;
      decltype(load(0)) loaded[Together];
#pragma unroll
      for (int turn = 0; turn < Together; ++turn)
        loaded[turn] = load(points.safe_slot(first + turn));
      if (first == 0) __syncthreads();
#pragma unroll
      for (int turn = 0; turn < Together; ++turn) {
        if (points.has(first + turn)) work(first + turn, loaded[turn]);
      }
    }
  }

  unsigned number_;
  BucketStart first_;
  unsigned size_;
  unsigned steps_;
  unsigned pairs_[turns / 2] = {};  ///< 16 bits for each turn: first the key, and then the slot.
};

}  // namespace nufft::cuda
