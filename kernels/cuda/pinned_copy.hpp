#pragma once

// Large copies between pageable host memory and a GPU.
//
// The driver passes such memory through a pinned buffer with one thread, which is several times
// slower than the bus. Here several threads fill one half of a buffer while the card reads the
// other.

#include <cuda_runtime_api.h>

#include <cstdint>

namespace nufft::cuda {

/// Returns false, and does nothing, for any copy that the driver had better make. Otherwise the
/// copy is complete on return. The GPU must be current.
bool copy_through_pinned_memory(void* to, const void* from, std::int64_t bytes, int threads,
                                cudaStream_t stream);

/// The current GPU's buffer is kept from one copy to the next, until this is called.
void free_pinned_buffer();

}  // namespace nufft::cuda
