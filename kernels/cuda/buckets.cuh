#pragma once

// Reading or writing values at random costs 5 to 12 times a copy. So scattered values move in two
// legs, by way of an array in which they are grouped by bucket (a run of the caller's order that
// fits in the L2 cache) and lie in about sorted order within each.

#include <cuda_runtime_api.h>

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
void gather(const Element* from, const unsigned* indices, Element* to, std::int64_t count,
            cudaStream_t stream);

}  // namespace nufft::cuda
