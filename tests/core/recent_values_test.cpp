#include "core/recent_values.hpp"

#include <gtest/gtest.h>

namespace nufft::testing {
namespace {

TEST(RecentValues, KeepsTheLatestWithinItsLimitsUntilTheyAreForgotten) {
  auto& cache = RecentValues<int, int>::create(3, 100);
  const auto is_made = [&](int key, std::int64_t bytes = 0) {
    bool made = false;
    const auto make = [&] { return made = true, 10 * key; };
    EXPECT_EQ(*cache.get(key, make, bytes), 10 * key);
    return made;
  };
  EXPECT_TRUE(is_made(1) && is_made(2) && is_made(3));
  EXPECT_FALSE(is_made(1));
  EXPECT_TRUE(is_made(4));
  EXPECT_FALSE(is_made(1) || is_made(3));
  EXPECT_TRUE(is_made(2));

  EXPECT_TRUE(is_made(5, 101) && is_made(5, 101));
  EXPECT_TRUE(is_made(6, 60) && is_made(7, 60) && is_made(6, 60));
  EXPECT_FALSE(is_made(6, 60));
  forget_recent_values();
  EXPECT_TRUE(is_made(6, 60));
}

}  // namespace
}  // namespace nufft::testing
