// From sm_90 on, one thread can start the copy of a whole array from global to shared memory, and
// the others spend no instructions on its addresses.

#pragma once

#include <cstdint>

namespace nufft::cuda {

#if __CUDA_ARCH__ >= 900
inline constexpr bool has_bulk_copies = true;
#else
inline constexpr bool has_bulk_copies = false;
#endif

/// Counts the bytes that arrive, round after round. It lives in shared memory. One thread calls all
/// but `wait`, and begins a round only when every thread has waited for the last.
class BulkCopies {
 public:
  /// The block must synchronise before its first round.
  __device__ void prepare() {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(address())
                 : "memory");
  }

  __device__ void begin_round(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
  }

  /// The addresses and the size are multiples of 16.
  __device__ void start(void* to, const void* from, unsigned bytes) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
        "l"(from), "r"(bytes), "r"(address())
        : "memory");
  }

  __device__ void wait(int round) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
        " @!done bra again; }" ::"r"(address()),
        "r"(round & 1)
        : "memory");
  }

 private:
  [[nodiscard]] __device__ unsigned address() { return __cvta_generic_to_shared(&state_); }

  std::uint64_t state_;
};

}  // namespace nufft::cuda
