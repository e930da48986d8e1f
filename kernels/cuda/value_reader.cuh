#pragma once

// Reads the values of a work item's points, for spreading.
//
// A value is asked for one chunk before it is needed, and its place a chunk before that. Where
// registers are scarce the compiler would wait at once for a load into them, so there the values go
// by way of shared memory.

#include <cuda_pipeline_primitives.h>

#include "cuda/tap_table.cuh"

namespace nufft::cuda {

/// With `FindsOrigins` the values are in the caller's order even where the places are paged, which
/// takes one more chunk to follow. One warp of the block calls `start` and `take`.
template <typename Real, int Vectors, bool FindsOrigins, bool InRegisters>
class ValueReader {
 public:
  __device__ ValueReader(const PointRecords<Real>& records, const Pair<Real>* values, int vectors,
                         const WorkItem& item)
      : records_(records), values_(values), vectors_(vectors), item_(item) {}

  __device__ __forceinline__ void start() {
    const unsigned point = point_at(item_.begin);
    if constexpr (FindsOrigins) {
      request(item_.begin, records_.index_of(point),
              records_.places[point_at(item_.begin + chunk_points)]);
    } else {
      request(item_.begin, records_.places[point], 0);
    }
  }

  /// The weighted values of the lane's point in the chunk at `base`, once all that was requested
  /// has arrived. In a short group, the missing vectors are zero.
  __device__ __forceinline__ void take(unsigned base, Pair<Real> (&values)[Vectors]) {
    const Real weight = records_.weights == nullptr ? 1 : arrivals().weights[slot()];
    for (int vector = 0; vector < Vectors; ++vector)
      values[vector] = weighted(arrivals().values[vector][slot()], has(vector) ? weight : 0);
    if (base + chunk_points >= item_.end) return;
    const unsigned place = arrivals().places[slot()];
    unsigned index = FindsOrigins ? followed_ : place;
    if (is_following())
      index = index - index % page_points<Real> + arrivals().origins[slot()].both[index % 2];
    request(base + chunk_points, index, place);
  }

 private:
  static constexpr int slots = InRegisters ? 1 : chunk_points;
  /// The least that can be copied.
  struct alignas(4) TwoOrigins {
    Origin both[2];
  };
  struct Arrivals {
    Pair<Real> values[Vectors][slots];
    Real weights[slots];
    unsigned places[slots];
    TwoOrigins origins[FindsOrigins ? slots : 1];
  };

  __device__ __forceinline__ Arrivals& arrivals() {
    if constexpr (InRegisters) {
      return registers_;
    } else {
      __shared__ Arrivals memory;
      return memory;
    }
  }
  static __device__ __forceinline__ unsigned slot() { return threadIdx.x % slots; }
  template <typename Element>
  static __device__ __forceinline__ void copy(Element& to, const Element* from) {
    if constexpr (InRegisters) {
      to = *from;
    } else {
      __pipeline_memcpy_async(&to, from, sizeof to);
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool has(int vector) const {
    return vector == 0 || vector < vectors_;
  }
  [[nodiscard]] __device__ __forceinline__ bool is_following() const {
    return FindsOrigins && records_.origins != nullptr;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned point_at(unsigned base) const {
    return min(base + threadIdx.x % warp_size, item_.end - 1);
  }

  /// The value for the chunk at `base` lies at `index`, and the next chunk's has `next_place`.
  __device__ __forceinline__ void request(unsigned base, unsigned index, unsigned next_place) {
#pragma unroll
    for (int vector = 0; vector < Vectors; ++vector) {
      if (has(vector))
        copy(arrivals().values[vector][slot()], values_ + vector * records_.points + index);
    }
    if (records_.weights != nullptr)
      copy(arrivals().weights[slot()], records_.weights + point_at(base));
    followed_ = next_place;
    if (is_following())
      copy(arrivals().origins[slot()],
           reinterpret_cast<const TwoOrigins*>(records_.origins) + next_place / 2);
    copy(arrivals().places[slot()],
         records_.places + point_at(base + (FindsOrigins ? 2 : 1) * chunk_points));
    if (!InRegisters) __pipeline_commit();
  }

  const PointRecords<Real>& records_;
  const Pair<Real>* values_;
  int vectors_;
  const WorkItem& item_;
  Arrivals registers_;
  unsigned followed_ = 0;  ///< The place whose origin is on its way.
};

}  // namespace nufft::cuda
