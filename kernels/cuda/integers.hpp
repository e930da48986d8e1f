#pragma once

// Integer arithmetic that takes few instructions on the GPU only if it is spelled out.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "nufft/macros.hpp"

namespace nufft::cuda {

/// For a number from -`length` to below `length`.
NUFFT_HOST_DEVICE unsigned wrap_from_below(unsigned number, unsigned length) {
#ifdef __CUDA_ARCH__
  // The compiler would make it a test for overflow.
  asm("{.reg .u32 sum; add.u32 sum, %0, %1; min.u32 %0, %0, sum;}" : "+r"(number) : "r"(length));
  return number;
#else
  return std::min(number, number + length);
#endif
}

NUFFT_HOST_DEVICE unsigned distance(unsigned left, unsigned right) {
#ifdef __CUDA_ARCH__
  return __usad(left, right, 0);
#else
  return left > right ? left - right : right - left;
#endif
}

template <typename Element>
NUFFT_HOST_DEVICE Element* advanced(Element* start, unsigned steps, unsigned step_bytes) {
#ifdef __CUDA_ARCH__
  asm("{.reg .u32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.u32 low, %1, %2, low;"
      "madc.hi.u32 high, %1, %2, high; mov.b64 %0, {low, high};}"
      : "+l"(start)
      : "r"(steps), "r"(step_bytes));
  return start;
#else
  return start + std::size_t{steps} * (step_bytes / sizeof *start);
#endif
}

/// Divides numbers below 2^31 by a multiplication (Granlund and Montgomery, 1994). The GPU has no
/// instruction to divide, and its routine is a long chain of dependent ones.
class Divisor {
 public:
  Divisor() = default;
  /// From 1 to 2^31.
  explicit constexpr Divisor(unsigned divisor)
      : divisor_(divisor),
        shift_(std::bit_width(divisor - 1)),
        factor_(static_cast<unsigned>((std::uint64_t{1} << (32 + shift_)) / divisor + 1)) {}

  /// Leaves the quotient in `number`, and returns the remainder.
  NUFFT_HOST_DEVICE unsigned take_remainder(unsigned& number) const {
    const unsigned whole = number;
    number = (static_cast<unsigned>(std::uint64_t{whole} * factor_ >> 32U) + whole) >> shift_;
    return whole - number * divisor_;
  }

 private:
  unsigned divisor_ = 1;
  unsigned shift_ = 0;
  unsigned factor_ = 1;  ///< Less 2^32.
};

}  // namespace nufft::cuda
