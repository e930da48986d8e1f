#pragma once

#include <cmath>

#include "nufft/macros.hpp"

namespace nufft {

/// The unevaluated sum high + low: about 106 bits.
struct DoubleDouble {
  double high = 0;
  double low = 0;
};

NUFFT_HOST_DEVICE DoubleDouble exact_sum(double left, double right) {
  const double sum = left + right;
  const double right_part = sum - left;
  return {sum, (left - (sum - right_part)) + (right - right_part)};
}

NUFFT_HOST_DEVICE DoubleDouble exact_product(double left, double right) {
  const double product = left * right;
  return {product, std::fma(left, right, -product)};
}

NUFFT_HOST_DEVICE DoubleDouble multiply(DoubleDouble left, DoubleDouble right) {
  const DoubleDouble product = exact_product(left.high, right.high);
  return {product.high,
          std::fma(left.low, right.high, std::fma(left.high, right.low, product.low))};
}

NUFFT_HOST_DEVICE DoubleDouble divide(double numerator, double denominator) {
  const double quotient = numerator / denominator;
  return {quotient, std::fma(-quotient, denominator, numerator) / denominator};
}

inline constexpr DoubleDouble cycles_per_radian{0x1.45f306dc9c883p-3, -0x1.6b01ec5417056p-57};

}  // namespace nufft
