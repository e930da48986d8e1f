#include "plan/gpu_buckets.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "plan/cards.hpp"

namespace nufft::testing {
namespace {

using cards::hopper;

constexpr int slab_steps = 32;

Ranges ranges_for(std::int64_t steps, int step_keys, std::int64_t points) {
  const Tiling tiling{.shape = {.step_planes = 4}, .slab_planes = 4 * slab_steps};
  return choose_ranges(tiling, steps, step_keys, points, false, hopper).value_or(Ranges{});
}

/// The first range of each bucket, and the end of the last. Empty where the points fit none.
std::vector<int> bucket_starts(const Ranges& ranges, const std::vector<unsigned>& before) {
  std::vector<int> starts;
  for (int part = 0; part < ranges.parts; ++part) {
    if (!cut_part(ranges, before.data(), part, [&](int range) { starts.push_back(range); }))
      return {};
  }
  starts.push_back(ranges.count());
  return starts;
}

/// With the points spread evenly over the ranges from `first` to `end`.
std::vector<unsigned> points_before(const Ranges& ranges, std::int64_t points, int first, int end) {
  std::vector<unsigned> before;
  for (int range = 0; range <= ranges.count(); ++range)
    before.push_back(points * (std::clamp(range, first, end) - first) / (end - first));
  return before;
}

TEST(BucketPlan, BucketsCoverAllRangesWithinTheirLimits) {
  for (const int step_keys : {1, 48}) {
    for (const std::int64_t points : {400000, 1 << 24, (1 << 25) + 1}) {
      const Ranges ranges = ranges_for(300001, step_keys, points);
      ASSERT_LE(ranges.count(), max_ranges);
      ASSERT_GE(ranges.count() << ranges.bits, 300001);
      ASSERT_LE(points, 1 << ranges.place_bits);
      const std::vector<unsigned> before =
          points_before(ranges, points, ranges.count() / 5, ranges.count() / 2);
      const std::vector<int> starts = bucket_starts(ranges, before);
      ASSERT_GT(starts.size(), 1U);
      EXPECT_EQ(starts.front(), 0);
      for (std::size_t next = 1; next < starts.size(); ++next) {
        const int first_step = starts[next - 1] << ranges.bits;
        const int end_step = starts[next] << ranges.bits;
        ASSERT_GT(end_step, first_step);
        EXPECT_LE(before[starts[next]] - before[starts[next - 1]], ranges.bucket_points);
        EXPECT_LT((end_step - first_step) * step_keys, ranges.bucket_points);
        EXPECT_LT(end_step / slab_steps - first_step / slab_steps, 1 << (32 - ranges.place_bits));
      }
    }
  }
}

TEST(BucketPlan, EvenPointsGiveEachMultiprocessorAsManyBuckets) {
  for (const std::int64_t points : {400000, 2000000, 1 << 24}) {
    const Ranges ranges = ranges_for(100000, 1, points);
    const std::vector<int> starts =
        bucket_starts(ranges, points_before(ranges, points, 0, ranges.count()));
    EXPECT_EQ(std::ssize(starts) - 1, ranges.parts);
    EXPECT_EQ(ranges.parts % hopper.multiprocessors, 0);
  }
}

TEST(BucketPlan, ACrowdedRangeFitsNoBucket) {
  const Ranges ranges = ranges_for(max_ranges, 1, 1 << 24);
  EXPECT_FALSE(bucket_starts(ranges, points_before(ranges, ranges.bucket_points, 17, 18)).empty());
  EXPECT_TRUE(
      bucket_starts(ranges, points_before(ranges, ranges.bucket_points + 1, 17, 18)).empty());
}

}  // namespace
}  // namespace nufft::testing
