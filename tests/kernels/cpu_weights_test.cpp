#include <gtest/gtest.h>

#include <limits>

#include "support/transforms.hpp"

namespace nufft::testing {
namespace {

TEST(CpuWeights, AValueOfWeightZeroIsLeftOutWhateverItHolds) {
  struct Path {
    Options options;
    std::int64_t points;
  };
  const Compute cpu{.backend = Backend::cpu};
  // The direct sum; blocks in 1D, 2D and 3D; a polynomial for each cell; values moved to buckets.
  for (const auto& [options, count] :
       {Path{{.modes = {9, 8}, .compute = {.backend = Backend::direct}}, 200},
        Path{{.modes = {4000}, .width = 8, .compute = cpu}, 200},
        Path{{.modes = {30, 20}, .width = 8, .compute = cpu}, 500},
        Path{{.modes = {9, 8, 7}, .width = 8, .compute = cpu}, 500},
        Path{{.modes = {4000}, .width = 8, .compute = cpu}, 30000},
        Path{{.modes = {4000}, .width = 8, .compute = cpu}, 1100000}}) {
    for (const bool is_double : {false, true}) {
      AnyPlan plan(options, is_double);
      plan.set_points(random_reals<double>(count * std::ssize(options.modes), 1));
      std::vector<double> weights(count, 0.5);
      weights[77] = weights[150] = 0;
      plan.set_weights(weights);
      Exact values = random_input(count, 2);
      const Exact clean = plan.type1(values);
      values[77] = {std::numeric_limits<double>::quiet_NaN(), 1};
      values[150] = {1, std::numeric_limits<double>::infinity()};
      EXPECT_EQ(relative_error(plan.type1(values), clean), 0) << describe(options, plan.info());
    }
  }
}

}  // namespace
}  // namespace nufft::testing
