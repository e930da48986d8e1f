#pragma once

// Sorts many points in any order. bucket_sort.cu explains how.

#include "cuda/findings.cuh"
#include "plan/gpu_buckets.hpp"

namespace nufft::cuda {

struct BucketStart {
  unsigned step;
  unsigned point;  ///< In sorted order.
};

struct alignas(16) Buckets {
  std::uint16_t of_range[max_ranges];
  BucketStart starts[max_buckets + 1];  ///< The last is the end of the last bucket.
};

/// The sort's own memory on the card. All but `buckets` must start as zero.
struct BucketTables {
  Findings findings;
  unsigned range_points[max_ranges];
  unsigned taken[max_buckets];  ///< Of each bucket's room.
  Buckets buckets;
};

/// Fills `sorted`, and `ends` with the end of each step's points. It gives up, with no point
/// written, where the points are unusable, or too crowded for the buckets, or turn out to need no
/// pages.
template <typename Real>
void sort_by_buckets(const Device& device, const Placement& placement, const Ranges& ranges,
                     BucketTables* tables, const SortedArrays<Real>& sorted, unsigned* ends);

}  // namespace nufft::cuda
