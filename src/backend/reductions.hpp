#pragma once

#include <cmath>
#include <limits>

#include "nufft/macros.hpp"

namespace nufft {

// A reduction derives from one of these, and adds `term(row, column)` and `finish(row, total)`.

struct Sum {
  static constexpr double identity = 0;
  NUFFT_HOST_DEVICE static double combine(double left, double right) { return left + right; }
};

struct Largest {
  static constexpr double identity = -std::numeric_limits<double>::infinity();
  NUFFT_HOST_DEVICE static double combine(double left, double right) {
    return left > right ? left : right;
  }
  /// A NaN would be lost in a comparison.
  NUFFT_HOST_DEVICE static double finite_or_infinity(double value) {
    return std::fabs(value) <= std::numeric_limits<double>::max() ? value : -identity;
  }
};

}  // namespace nufft
