#pragma once

// Moves values between the caller's order and the sorted order, where the two are unrelated.
//
// Reading or writing each value straight at its place misses the cache, and costs 5 to 12 times a
// copy. So the caller's order is cut into buckets: runs of positions that fit in the L2 cache. The
// kernels use a copy of the values in which each bucket is in about sorted order, and a separate
// gather, whose reads stay within one bucket, converts between that copy and the caller's array.

#include <cstdint>

#include "backend/buffer.hpp"

namespace nufft::cuda {

struct Buckets {
  unsigned* places = nullptr;   ///< In the bucketed array, of each sorted point.
  unsigned* sources = nullptr;  ///< In the caller's order, of each place.
  unsigned* returns = nullptr;  ///< The inverse of `sources`.
};

/// Fills `buckets` from the caller's index of each sorted point. `counters` is its scratch.
void make_buckets(Device& device, const Buckets& buckets, const unsigned* indices,
                  std::int64_t count, int bucket_bits, Buffer<unsigned>& counters);

/// to[i] = from[indices[i]], for elements of 4, 8 or 16 bytes.
template <typename Element>
void gather(Device& device, const Element* from, const unsigned* indices, Element* to,
            std::int64_t count);

}  // namespace nufft::cuda
