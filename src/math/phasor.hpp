#pragma once

#include <cmath>

#include "math/double_double.hpp"
#include "nufft/macros.hpp"

namespace nufft {

/// frequency times cycles, less whole turns. Good to 1e-16 turns while the product is under 2^50.
NUFFT_HOST_DEVICE double fractional_turns(double frequency, DoubleDouble cycles) {
  const DoubleDouble product = exact_product(frequency, cycles.high);
  return (product.high - std::rint(product.high)) + std::fma(frequency, cycles.low, product.low);
}

struct Phasor {
  double cosine;
  double sine;
};

/// exp(2 pi i turns), to 4e-16. It has no branches or calls, so loops over it vectorise.
NUFFT_HOST_DEVICE Phasor phasor(double turns) {
  // Taylor series at a quarter turn or less; the odd half turns negate both parts.
  const double halves = std::rint(2 * turns);
  const double angle = 3.141592653589793 * std::fma(2.0, turns, -halves);
  const double sign = std::fma(-2.0, std::fabs(halves - 2 * std::rint(halves / 2)), 1.0);
  const double square = angle * angle;
  constexpr int terms = 11;
  constexpr double inverse_factorials[2 * terms] = {1.0,
                                                    1.0,
                                                    1 / 2.0,
                                                    1 / 6.0,
                                                    1 / 24.0,
                                                    1 / 120.0,
                                                    1 / 720.0,
                                                    1 / 5040.0,
                                                    1 / 40320.0,
                                                    1 / 362880.0,
                                                    1 / 3628800.0,
                                                    1 / 39916800.0,
                                                    1 / 479001600.0,
                                                    1 / 6227020800.0,
                                                    1 / 87178291200.0,
                                                    1 / 1307674368000.0,
                                                    1 / 20922789888000.0,
                                                    1 / 355687428096000.0,
                                                    1 / 6402373705728000.0,
                                                    1 / 121645100408832000.0,
                                                    1 / 2432902008176640000.0,
                                                    1 / 51090942171709440000.0};
  double cosine = inverse_factorials[2 * terms - 2];
  double sine = inverse_factorials[2 * terms - 1];
  for (int term = terms - 2; term >= 0; --term) {
    cosine = std::fma(cosine, -square, inverse_factorials[2 * term]);
    sine = std::fma(sine, -square, inverse_factorials[2 * term + 1]);
  }
  return {sign * cosine, sign * angle * sine};
}

}  // namespace nufft
