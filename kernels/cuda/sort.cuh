#pragma once

// The radix sort of points' indices by their 32-bit keys, and what any sort leaves of those keys.
//
// It is stable, and passes over all keys three or four times. counting_sort.cu and bucket_sort.cu
// have quicker ways for some points.

#include <cstdint>
#include <limits>

#include "cuda/launch.cuh"

namespace nufft::cuda {

/// What a sort leaves of the keys. One of the arrays is null.
struct SortedKeys {
  const unsigned* keys;  ///< Of each sorted point.
  const unsigned* ends;  ///< Of each key's sorted points.
  unsigned total;
  /// A bucket has only the ends of its own keys, counted from its first point.
  int first_key = 0;
  unsigned first_point = 0;
  int last_end = std::numeric_limits<int>::max();

  /// From `ends`, which are kept only for fewer than 2^31 keys. It takes no branch, since crowds
  /// make long chains of these.
  [[nodiscard]] __device__ unsigned points_before(int key) const {
    const unsigned end = ends[min(max(key - 1 - first_key, 0), last_end)];
    return first_point + (key > first_key ? end : 0);
  }

  /// Counts the points whose keys are below each of two limits.
  [[nodiscard]] __device__ uint2 count_below(std::int64_t first_limit,
                                             std::int64_t second_limit) const {
    if (ends != nullptr) {
      return {points_before(static_cast<int>(first_limit)),
              points_before(static_cast<int>(second_limit))};
    }
    const std::int64_t limits[2] = {first_limit, second_limit};
    unsigned counts[2] = {};
    // The two searches share their waits for memory.
    for (unsigned stride = 1U << (31 - __clz(static_cast<int>(total))); stride > 0; stride /= 2) {
      unsigned found[2];
      for (int which = 0; which < 2; ++which)
        found[which] = keys[min(counts[which] + stride, total) - 1];
      for (int which = 0; which < 2; ++which) {
        if (found[which] < limits[which]) counts[which] = min(counts[which] + stride, total);
      }
    }
    return {counts[0], counts[1]};
  }

  /// A sorted point's key over `group_keys`. It must be one of `choices` from `first` on, which
  /// are a power of two.
  [[nodiscard]] __device__ unsigned group_at(unsigned point, int group_keys, unsigned first,
                                             int choices) const {
    if (ends == nullptr) return keys[point] / group_keys;
    for (int stride = choices / 2; stride > 0; stride /= 2) {
      if (points_before(static_cast<int>(first + stride) * group_keys) <= point) first += stride;
    }
    return first;
  }

  /// Whether that is `group`, which takes no search.
  [[nodiscard]] __device__ bool is_in_group(unsigned point, int group_keys, unsigned group) const {
    if (ends == nullptr) return keys[point] / group_keys == group;
    const int first = static_cast<int>(group) * group_keys;
    return points_before(first) <= point && point < points_before(first + group_keys);
  }
};

/// An array and another as long, between which a sort moves it.
struct SortArrays {
  unsigned* current;
  unsigned* spare;
};

std::int64_t radix_scratch_bytes(std::int64_t count, int key_bits);
/// It swaps each pair of arrays where the result lies in the spare one.
void sort_by_radix(SortArrays& keys, SortArrays& indices, std::int64_t count, int key_bits,
                   void* scratch, std::int64_t scratch_bytes, cudaStream_t stream);

}  // namespace nufft::cuda
