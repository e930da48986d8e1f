#pragma once

// Sorts many points that come in no order. bucket_sort.cu explains how.

#include "cuda/findings.cuh"
#include "plan/gpu_buckets.hpp"

namespace nufft::cuda {

/// What the first pass counts, and the host reads.
struct RangeCounts {
  Findings findings;
  unsigned points[max_ranges];
};

/// The sort's own memory on the card. All but `buckets` must start as zero.
struct BucketTables {
  RangeCounts counts;
  unsigned taken[max_buckets];  ///< Of each bucket's room.
  Buckets buckets;
};

/// False, with no point written, where the points turn out to be in order, or unusable, or too
/// crowded for the buckets. Otherwise it fills `sorted`, and `ends` with the end of each step's
/// points. It waits for the device once.
template <typename Real>
[[nodiscard]] bool sort_by_buckets(Device& device, const Placement& placement, const Ranges& ranges,
                                   BucketTables* tables, const SortedArrays<Real>& sorted,
                                   unsigned* ends);

}  // namespace nufft::cuda
