#pragma once

#include "cuda/block_scan.cuh"
#include "plan/gpu_buckets.hpp"

namespace nufft::cuda {

/// The same number, of which the compiler then knows nothing. Or it would keep parts of it, and
/// addresses that it has derived from it, in registers of their own.
__device__ __forceinline__ unsigned opaque(unsigned number) {
  asm volatile("" : "+r"(number));
  return number;
}

/// So many turns go without a branch between them, so that they can wait for memory together.
inline constexpr int turns_together = 4;

/// A thread's share of `size` things, which a block takes in turns.
class Turns {
 public:
  __device__ __forceinline__ Turns(unsigned size)
      : size_(size), thread_(opaque(threadIdx.x)), left_(static_cast<int>(size - thread_)) {}

  [[nodiscard]] __device__ __forceinline__ bool has(int turn) const {
    return turn * bucket_threads < left_;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned slot(int turn) const {
    return thread_ + turn * bucket_threads;
  }
  /// The last slot in place of any beyond it, so that a load needs no branch.
  [[nodiscard]] __device__ __forceinline__ unsigned safe_slot(int turn) const {
    return thread_ + min(turn * bucket_threads, left_ - 1);
  }

  /// Calls `work(turn, slot)`, also for some slots beyond the last.
  template <int Count, typename Work>
  __device__ __forceinline__ void for_all(Work work) const {
#pragma unroll
    for (int turn = 0; turn < Count; ++turn) {
      if (turn > 0 && turn % turns_together == 0 && turn * bucket_threads >= size_) break;
      work(turn, slot(turn));
    }
  }
  /// The same for none of those.
  template <int Count, typename Work>
  __device__ __forceinline__ void for_each(Work work) const {
    for_all<Count>([&](int turn, unsigned slot) {
      if (has(turn)) work(turn, slot);
    });
  }

 private:
  unsigned size_;
  unsigned thread_;
  int left_;
};

/// Counters in shared memory, with one more after the last. The whole block calls each function.
class BlockCounters {
 public:
  __device__ BlockCounters(unsigned* memory, unsigned size) : counts_(memory), size_(size) {}

  /// The block must meet before it counts.
  __device__ __forceinline__ void clear() const {
    for (unsigned four = threadIdx.x; 4 * four <= size_; four += bucket_threads)
      reinterpret_cast<uint4*>(counts_)[four] = {};
  }

  __device__ __forceinline__ unsigned& operator[](unsigned index) const { return counts_[index]; }

  /// Replaces each count by the sum of those before it.
  __device__ __forceinline__ void scan() const {
    __syncthreads();
    unsigned total = 0;
#pragma unroll 1
    for (unsigned first = 0; first <= size_; first += 4 * bucket_threads) {
      const bool has_counts = first + 4 * threadIdx.x <= size_;
      uint4* const four = reinterpret_cast<uint4*>(counts_ + first) + threadIdx.x;
      const uint4 own = has_counts ? *four : uint4{};
      const BlockSums sums = scan_block<bucket_threads>(own.x + own.y + own.z + own.w);
      const unsigned before = total + sums.before;
      total += sums.total;
      if (has_counts)
        *four = {before, before + own.x, before + own.x + own.y, before + own.x + own.y + own.z};
      __syncthreads();
    }
  }

 private:
  unsigned* counts_;
  unsigned size_;
};

}  // namespace nufft::cuda
