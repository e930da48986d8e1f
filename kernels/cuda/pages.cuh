#pragma once

// Moves values between the caller's order and the sorted order, where the two are unrelated.
//
// Reading or writing each value straight at its index misses the cache, and costs 5 to 12 times a
// copy. So the caller's order is cut into pages that fit in shared memory, and the gridding kernels
// use an array in which each page is in about sorted order. At any time they then work on a short
// stretch of every page, and those stay in the L2 cache. A separate pass converts between the two
// orders, page by page.

#include <cstdint>

#include "cuda/complex.cuh"
#include "cuda/launch.cuh"

namespace nufft::cuda {

inline constexpr int page_bytes = 64 << 10;
template <typename Real>
inline constexpr unsigned page_points = page_bytes / sizeof(Pair<Real>);

/// For a place in the paged order: where in the same page the caller has that value.
using Origin = std::uint16_t;

/// A counter for each page, in a cache line of its own, since atomic additions to one take turns.
inline constexpr unsigned page_counter_pitch = 32;
template <typename Real>
constexpr std::int64_t paging_scratch_bytes(unsigned count) {
  return std::int64_t{divide_up(count, page_points<Real>)} * page_counter_pitch * sizeof(unsigned);
}

/// Of `count` values, those that come first and are in pages. See `GpuPolicy::paged_share`.
template <typename Real>
constexpr unsigned paged_values(unsigned count, double share) {
  return share == 1 ? count
                    : static_cast<unsigned>(share * count) / page_points<Real> * page_points<Real>;
}

/// Turns the caller's index of each sorted point into its place, and fills `origins`.
template <typename Real>
void assign_places(Device& device, unsigned* places, Origin* origins, unsigned paged,
                   unsigned count, unsigned* scratch);

template <typename Real>
void copy_to_pages(const Device& device, const Pair<Real>* values, Pair<Real>* copy,
                   const Origin* origins, unsigned paged);

/// Puts vectors of `count` values in the caller's order, where they lie.
template <typename Real>
void undo_pages(const Device& device, Pair<Real>* values, const Origin* origins, unsigned paged,
                std::int64_t count, std::int64_t vectors);

}  // namespace nufft::cuda
