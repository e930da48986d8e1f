#pragma once

// Loads and stores with hints to the caches. Those that the FFT uses compile for the host too.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cuda/complex.cuh"

namespace nufft::cuda {

/// Reads memory that no kernel writes.
template <typename Entry>
NUFFT_HOST_DEVICE Entry load_table(const Entry* entry) {
#ifdef __CUDA_ARCH__
  using Word = std::conditional_t<sizeof(Entry) == 4, unsigned,
                                  std::conditional_t<sizeof(Entry) == 8, uint2, uint4>>;
  const Word word = __ldg(reinterpret_cast<const Word*>(entry));
  Entry result;
  memcpy(&result, &word, sizeof result);
  return result;
#else
  return *entry;
#endif
}

/// Reads a number without giving it a place in the L1 cache.
template <typename Real>
NUFFT_HOST_DEVICE Pair<Real> load_past_l1(const Pair<Real>* from) {
#ifdef __CUDA_ARCH__
  Pair<Real> value;
  if constexpr (sizeof(Real) == 4) {
    asm("ld.global.L1::no_allocate.v2.f32 {%0, %1}, [%2];"
        : "=f"(value.real), "=f"(value.imaginary)
        : "l"(from));
  } else {
    asm("ld.global.L1::no_allocate.v2.f64 {%0, %1}, [%2];"
        : "=d"(value.real), "=d"(value.imaginary)
        : "l"(from));
  }
  return value;
#else
  return *from;
#endif
}

template <typename Real>
NUFFT_HOST_DEVICE void store_past_l1(Pair<Real>* to, Pair<Real> value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Real) == 4) {
    asm volatile("st.global.L1::no_allocate.v2.f32 [%2], {%0, %1};" ::"f"(value.real),
                 "f"(value.imaginary), "l"(to));
  } else {
    asm volatile("st.global.L1::no_allocate.v2.f64 [%2], {%0, %1};" ::"d"(value.real),
                 "d"(value.imaginary), "l"(to));
  }
#else
  *to = value;
#endif
}

#ifdef __CUDACC__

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

/// Writes a word whose cache line is then the last to leave, until `stop_keeping`. A line that
/// leaves while it is still being filled has to be fetched again.
__device__ __forceinline__ void store_to_keep(unsigned* to, unsigned word) {
#if __CUDA_ARCH__ >= 800
  std::uint64_t policy;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  asm volatile("st.global.L2::cache_hint.b32 [%0], %1, %2;" ::"l"(to), "r"(word), "l"(policy));
#else
  *to = word;
#endif
}

/// For the 128 bytes that start at `line`.
__device__ __forceinline__ void stop_keeping([[maybe_unused]] const void* line) {
#if __CUDA_ARCH__ >= 800
  asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(line));
#endif
}

#endif

}  // namespace nufft::cuda
