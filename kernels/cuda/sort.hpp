#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace nufft::cuda {

/// An array and another as long, between which a sort moves it.
struct SortArrays {
  unsigned* current;
  unsigned* spare;
};

/// The scratch that `sort_by_key` needs.
std::int64_t sort_scratch_bytes(std::int64_t count, int key_bits);

/// A stable sort. It swaps each pair of arrays where the result lies in the spare one.
void sort_by_key(SortArrays& keys, SortArrays& values, std::int64_t count, int key_bits,
                 void* scratch, std::int64_t scratch_bytes, cudaStream_t stream);

}  // namespace nufft::cuda
