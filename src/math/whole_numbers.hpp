#pragma once

// Rounding by addition. Adding a constant whose last bit is worth 1 leaves no room for a fraction,
// and a GPU adds four times as fast as it rounds or converts. The results are the same.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "nufft/macros.hpp"

namespace nufft {

/// For numbers below 2^51 in size, and for those from 0 to 2^52.
inline constexpr double signed_shift = 0x1.8p52;
inline constexpr double natural_shift = 0x1p52;

/// Integers wrap around, so that even what comes of a NaN is the same each time.
template <typename Whole>
NUFFT_HOST_DEVICE Whole wrapping_sum(Whole left, Whole right) {
  if constexpr (std::is_integral_v<Whole>) {
    using Natural = std::make_unsigned_t<Whole>;
    return static_cast<Whole>(static_cast<Natural>(left) + static_cast<Natural>(right));
  } else {
    return left + right;
  }
}

#ifdef __CUDA_ARCH__
template <typename Whole>
__device__ __forceinline__ Whole unshifted(double sum, double shift) {
  if constexpr (std::is_integral_v<Whole>) {
    return static_cast<Whole>(
        wrapping_sum(__double_as_longlong(sum), -__double_as_longlong(shift)));
  } else {
    return sum - shift;
  }
}
#endif

/// `Whole` is double, or a signed integer that holds the result.
template <typename Whole = double>
NUFFT_HOST_DEVICE Whole nearest_whole(double number, [[maybe_unused]] double shift = signed_shift) {
#ifdef __CUDA_ARCH__
  return unshifted<Whole>(number + shift, shift);
#else
  return static_cast<Whole>(std::rint(number));
#endif
}

template <typename Whole = double>
NUFFT_HOST_DEVICE Whole next_whole(double number) {
#ifdef __CUDA_ARCH__
  return unshifted<Whole>(__dadd_ru(number, signed_shift), signed_shift);
#else
  return static_cast<Whole>(std::ceil(number));
#endif
}

/// A number as its nearest integer and what is left, in [-1/2, 1/2].
template <typename Real>
struct Rounded {
  std::int32_t whole;  ///< Meaningful below 2^22 in single precision and 2^31 in double.
  Real rest;
};

/// Adds on the host too, where converting is slow as well.
template <typename Real>
NUFFT_HOST_DEVICE Rounded<Real> round_off(Real value) {
  if constexpr (sizeof(Real) == 4) {
    const float shifted = value + 0x1.8p23F;
    std::int32_t bits;
    std::memcpy(&bits, &shifted, sizeof bits);
    return {bits - 0x4B400000, value - (shifted - 0x1.8p23F)};
  } else {
    const double shifted = value + signed_shift;
    std::int64_t bits;
    std::memcpy(&bits, &shifted, sizeof bits);
    return {static_cast<std::int32_t>(bits), value - (shifted - signed_shift)};
  }
}

}  // namespace nufft
