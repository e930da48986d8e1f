#pragma once

// Hints to the L2 cache.

#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>

namespace nufft::cuda {

/// Starts bringing a word into the cache. Unlike a load, nothing can be made to wait for it.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Reads 4 or 8 bytes that will not be needed again, which are then the first to leave the cache.
template <typename Element>
__device__ __forceinline__ Element load_streaming(const Element* from) {
  Element element;
  if constexpr (sizeof(Element) == 4) {
    unsigned word;
    asm volatile("ld.global.cs.b32 %0, [%1];" : "=r"(word) : "l"(from));
    std::memcpy(&element, &word, sizeof element);
  } else {
    std::uint64_t word;
    asm volatile("ld.global.cs.b64 %0, [%1];" : "=l"(word) : "l"(from));
    std::memcpy(&element, &word, sizeof element);
  }
  return element;
}

/// The same for writing 4, 8 or 16 bytes.
template <typename Element>
__device__ __forceinline__ void store_streaming(Element* to, Element element) {
  unsigned words[4];
  std::memcpy(words, &element, sizeof element);
  if constexpr (sizeof(Element) == 4) {
    asm volatile("st.global.cs.b32 [%0], %1;" ::"l"(to), "r"(words[0]));
  } else if constexpr (sizeof(Element) == 8) {
    asm volatile("st.global.cs.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(words[0]), "r"(words[1]));
  } else {
    asm volatile("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3]));
  }
}

}  // namespace nufft::cuda
