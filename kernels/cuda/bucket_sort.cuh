#pragma once

// Sorts many points in any order. bucket_sort.cu explains how.

#include "cuda/findings.cuh"
#include "plan/gpu_buckets.hpp"

namespace nufft::cuda {

struct BucketStart {
  unsigned step;
  unsigned point;  ///< In sorted order.
};

/// The sort's own memory on the card, which it clears itself.
struct BucketTables {
  Findings findings;
  unsigned pages_drawn, buckets_drawn;  ///< After each block's first.
  unsigned buckets_recorded;
  alignas(16) unsigned range_points[max_ranges];
  unsigned taken[max_buckets];          ///< Of each bucket's room.
  BucketStart starts[max_buckets + 1];  ///< The last is the end of the last bucket.
};

/// Fills `sorted`, makes the items, and leaves the findings in `note`. A column has an item more
/// for each bucket that starts in it. Where the points are too crowded, it finds no buckets and
/// writes no point.
template <typename Real>
void sort_by_buckets(const Device& device, const Placement& placement, const Division& division,
                     BucketTables* tables, const SortedArrays<Real>& sorted, Findings* note);

}  // namespace nufft::cuda
