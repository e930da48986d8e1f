#pragma once

// Rounding, for numbers below 2^51 in size. A GPU adds four times as fast as it rounds or converts,
// so there these add a constant that leaves no room for a fraction. The results are the same.

#include <cmath>
#include <cstdint>

#include "nufft/macros.hpp"

namespace nufft {

NUFFT_HOST_DEVICE double nearest_whole(double number) {
#ifdef __CUDA_ARCH__
  return (number + 0x1.8p52) - 0x1.8p52;
#else
  return std::rint(number);
#endif
}

NUFFT_HOST_DEVICE double next_whole(double number) {
#ifdef __CUDA_ARCH__
  return __dadd_ru(number, 0x1.8p52) - 0x1.8p52;
#else
  return std::ceil(number);
#endif
}

/// The nearest whole number to one from 0 to 2^52.
NUFFT_HOST_DEVICE double nearest_natural(double number) {
#ifdef __CUDA_ARCH__
  return (number + 0x1p52) - 0x1p52;
#else
  return std::rint(number);
#endif
}

/// Of a whole number from 0 to 2^52.
NUFFT_HOST_DEVICE std::int64_t as_integer(double natural) {
#ifdef __CUDA_ARCH__
  return __double_as_longlong(natural + 0x1p52) - __double_as_longlong(0x1p52);
#else
  return static_cast<std::int64_t>(natural);
#endif
}

}  // namespace nufft
