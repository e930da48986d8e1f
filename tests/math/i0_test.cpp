#include "nufft/i0.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>

#include "math/kaiser_bessel.hpp"
#include "math/window_polynomial.hpp"
#include "nufft/window.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

#if defined(__x86_64__)
using Quad = __float128;
#else
using Quad = long double;
static_assert(std::numeric_limits<Quad>::digits >= 113);
#endif

/// The power series has only positive terms, so in 113 bits it is good to about 100.
Quad series_i0(double x) {
  const Quad quarter_square = static_cast<Quad>(x) * x / 4;
  Quad sum = 1;
  Quad term = 1;
  for (int index = 1; term > sum * 1e-30; ++index) {
    term *= quarter_square / (static_cast<double>(index) * index);
    sum += term;
  }
  return sum;
}

template <typename Real>
double ulps(Real actual, long double exact) {
  const long double unit =
      std::ldexp(1.0L, std::ilogb(exact) + 1 - std::numeric_limits<Real>::digits);
  return static_cast<double>(std::fabs(actual - exact) / unit);
}

template <typename Real>
void expect_within_four_ulps(double largest) {
  std::vector<Real> arguments = random_reals<Real>(20000, 1, 0, 20);
  for (const Real x : random_reals<Real>(1500, 2, 20, largest)) arguments.push_back(x);
  for (const Real edge : {Real{1e-30F}, Real{2}, Real{4}, Real{8}}) {
    arguments.insert(arguments.end(), {edge, std::nextafter(edge, Real{0})});
  }
  for (const Real x : arguments) {
    const auto exact = static_cast<long double>(series_i0(x));
    ASSERT_LE(ulps(i0(x), exact), 4) << x;
    ASSERT_LE(ulps(i0e(x), exact * std::exp(-static_cast<long double>(x))), 4) << x;
    ASSERT_EQ(i0(-x), i0(x));
    ASSERT_EQ(i0e(-x), i0e(x));
  }
}

TEST(I0, IsWithinFourUlps) {
  expect_within_four_ulps<float>(91.9);
  expect_within_four_ulps<double>(713.98);
}

template <typename Real>
void expect_overflow_only_past(Real low, Real high) {
  const auto fits = [](Real x) { return series_i0(x) <= std::numeric_limits<Real>::max(); };
  while (std::nextafter(low, high) < high) {
    const Real middle = (low + high) / 2;
    (fits(middle) ? low : high) = middle;
  }
  EXPECT_TRUE(std::isfinite(i0(low))) << low;
  EXPECT_TRUE(std::isinf(i0(high))) << high;
}

TEST(I0, OverflowsOnlyWhereTheFunctionDoes) {
  expect_overflow_only_past(80.0F, 100.0F);
  expect_overflow_only_past(700.0, 720.0);
}

TEST(I0, HandlesTheEndsOfItsRange) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(i0(0.0), 1);
  EXPECT_EQ(i0e(0.0F), 1);
  EXPECT_EQ(i0(-infinity), infinity);
  EXPECT_EQ(i0e(infinity), 0);
  EXPECT_TRUE(std::isnan(i0(NAN)));
  EXPECT_TRUE(std::isnan(i0e(NAN)));
  for (const double x : {1e20, 1e100, std::numeric_limits<double>::max()}) {
    EXPECT_LE(ulps(i0e(x), 1 / std::sqrt(2 * std::numbers::pi_v<long double> * x)), 4) << x;
  }
}

TEST(I0, TakesAnyArithmeticArgument) {
  static_assert(std::is_same_v<decltype(i0(3.0F)), float>);
  static_assert(std::is_same_v<decltype(i0(3)), double>);
  static_assert(std::is_same_v<decltype(i0e(std::uint64_t{3})), double>);
  EXPECT_EQ(i0(3), i0(3.0));
  EXPECT_EQ(i0(short{-3}), i0(3.0));
  EXPECT_EQ(i0(std::uint64_t{3}), i0(3.0));
  EXPECT_EQ(i0e(3.0L), i0e(3.0));
  EXPECT_EQ(i0(true), i0(1.0));
}

TEST(Window, FollowsItsDefinition) {
  for (const double x : random_reals<double>(200, 3, -3.5, 3.5)) {
    const auto exact =
        static_cast<double>(series_i0(16 * std::sqrt(1 - x * x / 12.25)) / series_i0(16));
    EXPECT_NEAR(kaiser_bessel(x, 7, 16) / exact, 1, 1e-13) << x;
  }
  EXPECT_EQ(kaiser_bessel(0, 7, 2000), 1);
  EXPECT_EQ(kaiser_bessel(3.51F, 7, 16), 0);
}

TEST(Window, TransformIsItsIntegral) {
  constexpr int nodes = 20000;
  for (const double frequency : {0.0, 0.2, 0.9}) {
    double sum = 0;
    for (int node = 0; node < nodes; ++node) {
      const double x = 5 * ((node + 0.5) / nodes - 0.5);
      sum += kaiser_bessel(x, 5, 11) * std::cos(2 * std::numbers::pi * frequency * x) * 5 / nodes;
    }
    EXPECT_NEAR(window_transform(frequency, 5, 11), sum, 1e-9);
  }
}

/// The rms error, over modes and offsets, of one point gridded with the polynomials.
double gridding_error(int modes, int cells, int width, double beta) {
  const WindowPolynomial<double> window = fit_window<double>(width, beta);
  constexpr int offsets = 64;
  long double power = 0;
  for (int mode = -modes / 2; mode < modes / 2; ++mode) {
    const long double frequency = static_cast<long double>(mode) / cells;
    const long double transform = window_transform(static_cast<double>(frequency), width, beta);
    for (int node = 0; node < offsets; ++node) {
      const double fraction = (node + 0.5) / offsets;
      std::complex<long double> sum = 0;
      for (int tap = 0; tap < width; ++tap) {
        const auto pair = evaluate_tap_pair<window_degree(max_width<double>)>(
            window, 2 * fraction - 1, std::min(tap, width - 1 - tap));
        const long double turns = frequency * (tap + fraction - width / 2.0);
        sum += std::polar(1.0L, 2 * std::numbers::pi_v<long double> * turns) *
               static_cast<long double>(2 * tap < width ? pair.tap : pair.mirror);
      }
      power += std::norm(sum / transform - 1.0L);
    }
  }
  return static_cast<double>(std::sqrt(power / (modes * offsets)));
}

TEST(Window, PolynomialsAddUnderFivePercentToTheAliasing) {
  constexpr int modes = 32;
  for (int width = min_width; width <= max_width<double>; ++width) {
    for (const int cells : {40, 64, 128}) {
      const double beta = choose_beta(width, static_cast<double>(cells) / modes, false);
      const AxisError predicted = axis_error(modes, cells, width, beta);
      // The transform's own rounding grows with its exponent, beta.
      const double rounding = 0x1p-53 * (beta + 3 * predicted.mean_rounding);
      EXPECT_LE(gridding_error(modes, cells, width, beta),
                1.05 * predicted.mean_aliasing + rounding)
          << width << " " << cells;
    }
  }
}

}  // namespace
}  // namespace nufft::testing
