#include <gtest/gtest.h>

#include "cuda/integers.hpp"

namespace nufft::cuda {
namespace {

TEST(Divisor, AgreesWithDivisionOnBothSidesOfAMultiple) {
  constexpr unsigned largest = (1U << 31U) - 1;
  for (const unsigned base : {2U, 7U, 640U, 1U << 16U, 1000003U, 1U << 30U, largest}) {
    for (const unsigned divisor : {base - 1, base, base + 1}) {
      const unsigned last_multiple = std::max(largest / divisor * divisor, 1U);
      for (const unsigned number : {0U, divisor - 1, last_multiple - 1, last_multiple, largest}) {
        unsigned quotient = number;
        EXPECT_EQ(Divisor(divisor).take_remainder(quotient), number % divisor);
        EXPECT_EQ(quotient, number / divisor);
      }
    }
  }
}

}  // namespace
}  // namespace nufft::cuda
