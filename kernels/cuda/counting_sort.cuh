#pragma once

// Sorts points by counting those of each key. counting_sort.cu explains how.

#include "cuda/findings.cuh"

namespace nufft::cuda {

/// Beyond a key for each point. Both lie where the words then go.
std::int64_t counting_scratch_bytes(const Hardware& hardware);

/// Fills `sorted`, the items and the findings. Those are followed by `division.keys.ends`, which it
/// fills too, in whole words of 16 bytes.
template <typename Real>
void sort_by_counts(Device& device, const Placement& placement, const Division& division,
                    const SortedArrays<Real>& sorted, Findings* findings);

}  // namespace nufft::cuda
