#pragma once

// Reads the values of a work item's points, for spreading.
//
// A value is asked for one chunk before it is needed, and its place a chunk before that. In double
// precision registers are scarce, and the compiler would wait at once for a load into them. So
// there the values go by way of shared memory.

#include <cuda_pipeline_primitives.h>

#include "cuda/cache.hpp"
#include "cuda/tap_table.cuh"

namespace nufft::cuda {

/// With `FindsOrigins` there is no paged copy, and the places are all paged or none is. They take
/// one more chunk to follow. One warp of the block calls `start` and `take`.
template <typename Real, int Vectors, bool FindsOrigins>
class ValueReader {
 public:
  __device__ ValueReader(const PointRecords<Real>& records, const Pair<Real>* values, int vectors,
                         const WorkItem& item, unsigned first_weight)
      : records_(records),
        values_(values),
        vectors_(vectors),
        item_(item),
        first_weight_(first_weight) {}

  __device__ __forceinline__ void start() {
    unsigned place = records_.places[point_at(item_.begin)];
    if constexpr (FindsOrigins) {
      follow(place);
      place = records_.places[point_at(item_.begin + chunk_points)];
    }
    request(item_.begin, place);
  }

  /// The weighted values of the lane's point in the chunk at `base`, once all that was requested
  /// has arrived. In a short group, the missing vectors are zero.
  __device__ __forceinline__ void take(unsigned base, Pair<Real> (&values)[Vectors]) {
    for (int vector = 0; vector < Vectors; ++vector) {
      const Real weight = records_.weights == nullptr ? 1 : arrivals().weights[vector][slot()];
      values[vector] = weighted(arrivals().values[vector][slot()], has(vector) ? weight : 0);
    }
    if (base + chunk_points < item_.end) request(base + chunk_points, arrivals().places[slot()]);
  }

 private:
  static constexpr bool in_registers = sizeof(Real) == 4;
  static constexpr int slots = in_registers ? 1 : chunk_points;
  struct Arrivals {
    Pair<Real> values[Vectors][slots];
    Real weights[Vectors][slots];
    unsigned places[slots];
  };

  __device__ __forceinline__ Arrivals& arrivals() {
    if constexpr (in_registers) {
      return registers_;
    } else {
      __shared__ Arrivals memory;
      return memory;
    }
  }
  static __device__ __forceinline__ unsigned slot() { return threadIdx.x % slots; }
  template <bool Streaming = true, typename Element>
  static __device__ __forceinline__ void copy(Element& to, const Element* from) {
    if constexpr (in_registers) {
      to = Streaming ? load_streaming(from) : *from;
    } else {
      __pipeline_memcpy_async(&to, from, sizeof to);
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool has(int vector) const {
    return vector == 0 || vector < vectors_;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned point_at(unsigned base) const {
    return min(base + threadIdx.x % warp_size, item_.end - 1);
  }

  /// Starts to find where the caller has the value at `place`.
  __device__ __forceinline__ void follow(unsigned place) {
    const bool is_paged = records_.origins != nullptr;
    page_start_ = is_paged ? place - place % page_points<Real> : place;
    if (is_paged) origin_ = records_.origins[place];
  }

  /// `place` is for the chunk at `base`, or with `FindsOrigins` for the next.
  __device__ __forceinline__ void request(unsigned base, unsigned place) {
    const unsigned index = FindsOrigins ? page_start_ + origin_ : place;
    if constexpr (FindsOrigins) follow(place);
    const bool is_copied = !FindsOrigins && Vectors == 1 && index < records_.paged;
    const Pair<Real>* const values = is_copied ? records_.paged_copy : values_;
    copy(arrivals().places[slot()],
         records_.places + point_at(base + (FindsOrigins ? 2 : 1) * chunk_points));
#pragma unroll
    for (int vector = 0; vector < Vectors; ++vector) {
      if (has(vector))
        copy<false>(arrivals().values[vector][slot()], values + vector * records_.points + index);
    }
    if (records_.weights != nullptr) {
#pragma unroll
      for (int vector = 0; vector < Vectors; ++vector) {
        if (!has(vector)) continue;
        copy(arrivals().weights[vector][slot()],
             records_.weights + (first_weight_ + vector * records_.weight_pitch + point_at(base)));
      }
    }
    if (!in_registers) __pipeline_commit();
  }

  const PointRecords<Real>& records_;
  const Pair<Real>* values_;
  int vectors_;
  const WorkItem& item_;
  unsigned first_weight_;
  Arrivals registers_{};
  unsigned page_start_ = 0;
  unsigned origin_ = 0;
};

}  // namespace nufft::cuda
