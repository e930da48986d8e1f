// The choices of the planner of backprojection.

#include <gtest/gtest.h>

#include "fields/sar/geometries.hpp"
#include "fields/sar/library/design.hpp"

namespace nufft::testing {
namespace {

TEST(BackprojectionDesign, UsesTheRangePolynomialOnlyWhereItsBoundFits) {
  const auto is_tiled = [](const Scenario::Settings& settings, double tolerance, bool is_gpu) {
    const sar::Problem problem = surveyed(Scenario(settings));
    return sar::choose_design(problem.survey, problem.band, {.tolerance = tolerance}, false,
                              {.is_gpu = is_gpu})
        .tiled;
  };
  for (const bool is_gpu : {false, true}) {
    EXPECT_TRUE(is_tiled({.columns = 512, .rows = 512}, 1e-5, is_gpu));
    EXPECT_TRUE(is_tiled({.range = 300, .columns = 512, .rows = 512}, 1e-2, is_gpu));
    EXPECT_FALSE(is_tiled({.range = 300, .columns = 512, .rows = 512}, 1e-4, is_gpu));
  }
  // A tile of coarse pixels spans more cells than shared memory holds.
  EXPECT_FALSE(is_tiled({.range = 770e3, .pixel = 2, .columns = 512, .rows = 512}, 1e-4, true));
}

}  // namespace
}  // namespace nufft::testing
