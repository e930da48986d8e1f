// The choice of kernels, sorts and passes for a GPU.

#include "plan/gpu_policy.hpp"

#include <gmock/gmock.h>

#include "plan/cards.hpp"
#include "plan/error_model.hpp"
#include "plan/planner.hpp"
#include "plan/type3_planner.hpp"

namespace nufft::testing {
namespace {

using cards::hopper;
using cards::plenty;
using cards::turing;

TEST(GpuPolicy, EveryWindowFitsItsTile) {
  for (int dimensions = 1; dimensions <= max_dimensions; ++dimensions) {
    for (int width = min_width; width <= max_width<double>; ++width) {
      GridPlan plan{.dimensions = dimensions, .width = width};
      for (int axis = 0; axis < dimensions; ++axis) plan.axes[axis].cells = 100;
      const Tiling tiling = make_tiling(plan, width > max_width<float>);
      EXPECT_GE(tiling.bin_x, 2);
      EXPECT_LE(tiling.bin_x + width - 1, tiling.shape.cells_x());
      EXPECT_LE(tiling.bin_y + (dimensions == 3 ? width - 1 : 0), tiling.shape.cells_y());
      EXPECT_LE(tiling.shape.step_planes + (dimensions > 1 ? width - 1 : 0), tiling.shape.planes());
    }
  }
}

/// Two words have 3 bits for such a tile's cell along x, and 5 along y.
TEST(GpuPolicy, ATallTileOverlapsLessAndItsCellsFitPackedWords) {
  for (int width = 8; width <= 13; ++width) {
    GridPlan plan{.dimensions = 3, .width = width};
    for (GridAxis& axis : plan.axes) axis.cells = 100;
    const Tiling usual = make_tiling(plan, true);
    const Tiling tall = make_tiling(plan, true, true);
    ASSERT_TRUE(has_tall_tiles(3, true, tall.capacity));
    EXPECT_EQ(tall.bin_y + width - 1, tall.shape.cells_y());
    for (const Tiling& tiling : {usual, tall}) {
      EXPECT_TRUE(suits_tall_tiles(tiling, 5.9 * tiling.bin_y / usual.bin_y));
      EXPECT_FALSE(suits_tall_tiles(tiling, 6.1 * tiling.bin_y / usual.bin_y));
    }
    const Workload clustered{.is_double = true, .points = 1000, .is_clustered = true};
    EXPECT_FALSE(choose_gpu_policy(plan, clustered, hopper).tall_tiles);
    EXPECT_LE(tall.bin_x, 8);
    EXPECT_LE(tall.bin_y, 32);
    EXPECT_LT(4 * tall.shape.cells_y() * usual.bin_y, 3 * usual.shape.cells_y() * tall.bin_y);
  }
}

TEST(GpuPolicy, SparsePointsTakeTilesWhereTheirWindowsAreWide) {
  using enum GpuInterpolation;
  const auto policy_for = [](int dimensions, int width, double density, const Hardware& hardware) {
    GridPlan plan{.dimensions = dimensions, .width = width};
    for (int axis = 0; axis < dimensions; ++axis) plan.axes[axis].cells = 400;
    const auto count = static_cast<std::int64_t>(density * static_cast<double>(plan.cell_count()));
    return choose_gpu_policy(plan, {.is_double = true, .points = count}, hardware);
  };
  EXPECT_EQ(policy_for(3, 11, 0.02, hopper).interpolation, tiles);
  EXPECT_EQ(policy_for(3, 11, 0.002, hopper).interpolation, teams);
  EXPECT_EQ(policy_for(3, 5, 0.02, hopper).interpolation, teams);
  EXPECT_EQ(policy_for(3, 11, 0.02, turing).interpolation, teams);
  EXPECT_EQ(policy_for(2, 13, 0.05, hopper).interpolation, tiles);
  EXPECT_EQ(policy_for(2, 13, 0.05, turing).interpolation, patches);
  EXPECT_EQ(policy_for(2, 5, 0.02, hopper).interpolation_for(1, 1.3), points);
  EXPECT_EQ(policy_for(2, 5, 0.02, hopper).interpolation_for(1, 30), tiles);

  Hardware repeatable = hopper;
  repeatable.deterministic = true;
  EXPECT_EQ(policy_for(2, 5, 0.02, repeatable).interpolation_for(1, 30), points);
  EXPECT_TRUE(policy_for(3, 11, 0.02, hopper).tall_tiles);
  EXPECT_FALSE(policy_for(3, 11, 0.2, hopper).tall_tiles);
  for (const Hardware& hardware : {turing, repeatable})
    EXPECT_FALSE(policy_for(3, 11, 0.02, hardware).tall_tiles);
}

TEST(GpuPolicy, TheToleranceDecidesOnTheTensorCoresAndNotAGenerousGrid) {
  const Workload workload{.points = 1 << 24};
  for (const double tolerance : {1e-5, 2.5e-6}) {
    const Options options{
        .modes = {64, 64, 64}, .tolerance = tolerance, .width = 7, .oversampling = 2};
    const GridPlan plan = choose_design(options, workload, hopper, plenty).grid;
    EXPECT_EQ(uses_halves(plan, false, hopper), tolerance == 1e-5);
    EXPECT_LE(plan.predicted_error, tolerance);
  }
}

TEST(GpuPolicy, TheToleranceDecidesOnCoarseSumsToo) {
  for (const double tolerance : {1.3e-5, 1e-5}) {
    const Options options{
        .modes = {32, 32, 32}, .tolerance = tolerance, .width = 7, .oversampling = 2};
    const GridPlan plan = choose_design(options, {.points = 1 << 24}, hopper, plenty).grid;
    EXPECT_EQ(uses_coarse_sums(plan, false, hopper), tolerance > 1e-5);
    EXPECT_LE(plan.predicted_error, tolerance);
  }
}

TEST(GpuPolicy, PacksPointsIn3dWhereThatAddsLittleError) {
  const auto words = [&](const Options& options, bool is_double, const Hardware& hardware) {
    const GridPlan plan =
        choose_design(options, {.is_double = is_double, .points = 1 << 22}, hardware, plenty).grid;
    const double unmoved = predict_error(plan, is_double, options.strict);
    EXPECT_LE(with_moved_points(unmoved, plan, plan.position_quantum, options.strict),
              std::min(plan.predicted_error, 1.1 * unmoved) * (1 + 1e-12));
    EXPECT_LE(plan.predicted_error, options.tolerance);
    return make_tiling(plan, is_double).point_words;
  };
  const Shape modes{90, 90, 90};
  for (const bool strict : {false, true}) {
    EXPECT_EQ(words({.modes = modes, .tolerance = 3e-3, .strict = strict}, false, hopper), 2);
    EXPECT_EQ(words({.modes = modes, .tolerance = 1e-5, .strict = strict}, false, hopper), 3);
    EXPECT_EQ(words({.modes = modes, .tolerance = 1e-8, .strict = strict}, true, hopper), 2);
    EXPECT_EQ(words({.modes = modes, .tolerance = 1e-11, .strict = strict}, true, hopper), 3);
  }
  EXPECT_EQ(
      words({.modes = modes, .tolerance = 1e-2, .width = 7, .oversampling = 2}, false, hopper), 3);
  EXPECT_EQ(words({.modes = modes, .tolerance = 1e-2}, false, {}), 3);
}

TEST(GpuPolicy, BothStagesOfType3UseHalvesWhereTheToleranceLeavesRoom) {
  Cloud sources{.dimensions = 3, .count = 1 << 22};
  Cloud targets = sources;
  for (int axis = 0; axis < 3; ++axis) {
    sources.enclose(axis, -3, 3);
    targets.enclose(axis, -30, 30);
    for (int point = -15; point <= 15; ++point) {
      sources.sample[axis].push_back(0.2 * point);
      targets.sample[axis].push_back(2.0 * point);
    }
  }
  for (const double tolerance : {1e-3, 2.5e-6}) {
    const Type3Design design = choose_type3_design({.tolerance = tolerance}, sources, targets,
                                                   {false, 1 << 22, 1 << 22}, hopper, plenty);
    for (const GridPlan& stage : {design.spreading, design.evaluation}) {
      EXPECT_EQ(uses_halves(stage, false, hopper), tolerance == 1e-3);
      EXPECT_FALSE(uses_coarse_sums(stage, false, hopper));
    }
  }
}

GpuPolicy policy_for(const Shape& modes, std::int64_t points, const Hardware& hardware = hopper) {
  const Workload workload{.points = points};
  return choose_gpu_policy(choose_design({.modes = modes}, workload, hardware, plenty).grid,
                           workload, hardware);
}

TEST(GpuPolicy, TakesBucketsForManyPointsWhoseKeysSeldomRepeat) {
  const Shape volume{100, 100, 100};
  EXPECT_FALSE(policy_for(volume, 150000).takes_buckets(true, 1));
  EXPECT_FALSE(policy_for(volume, 150000).order_matters);
  EXPECT_TRUE(policy_for(volume, 700000).takes_buckets(true, 1));
  EXPECT_FALSE(policy_for(volume, 700000).takes_buckets(false, 1));
  EXPECT_TRUE(policy_for(volume, 700000).order_matters);
  EXPECT_TRUE(policy_for(volume, 2000000).takes_buckets(false, 0.9));
  EXPECT_TRUE(policy_for(volume, 1 << 24).takes_buckets(false, 0.41));
  EXPECT_FALSE(policy_for(volume, 1 << 24).takes_buckets(false, 0.39));

  const Shape image{2048, 2048};
  EXPECT_TRUE(policy_for(image, 1 << 24).takes_buckets(true, 1));
  EXPECT_FALSE(policy_for({1024, 1024}, 1 << 24).takes_buckets(false, 1));  // Sorted by cell.
  EXPECT_FALSE(policy_for(image, 1 << 27).takes_buckets(true, 1));          // Too many buckets.
  Hardware repeatable = hopper;
  repeatable.deterministic = true;
  for (const Hardware& hardware : {turing, repeatable}) {
    for (const bool scattered : {false, true})
      EXPECT_FALSE(policy_for(volume, 1 << 24, hardware).takes_buckets(scattered, 1));
  }
}

TEST(GpuPolicy, CountsWhereTheOrderMayVaryAndTheWritesStayInTheCache) {
  using enum GpuSort;
  const auto sorts = [](const Shape& modes, std::int64_t points, Hardware hardware = hopper) {
    const GpuPolicy policy = policy_for(modes, points, hardware);
    return std::pair(policy.trajectory_sort, policy.scattered_sort);
  };
  EXPECT_EQ(sorts({256, 256}, 100000), std::pair(counting, counting));
  EXPECT_EQ(sorts({1000, 1000, 1000}, 6000000),
            std::pair(radix, radix));  // Counts beyond the cache.
  EXPECT_EQ(sorts({128, 128, 128}, 1 << 24), std::pair(counting, radix));
  EXPECT_EQ(sorts({1024, 1024}, 1 << 24), std::pair(radix, radix));   // Sorted by cell.
  EXPECT_EQ(sorts({512, 512, 512}, 20000), std::pair(radix, radix));  // Too many counts.
  Hardware repeatable = hopper;
  repeatable.deterministic = true;
  EXPECT_EQ(sorts({256, 256}, 100000, repeatable), std::pair(radix, radix));
  EXPECT_EQ(sorts({128, 128, 128}, 1 << 24, repeatable), std::pair(radix, radix));
}

TEST(GpuPolicy, FewPointsToACellRotateTheirWindowsAndNeedNoOrderOfCells) {
  const Workload workload{.points = 1 << 22, .batch = 8};
  const GridPlan plan =
      choose_design({.modes = {2048, 2048}, .tolerance = 1e-3}, workload, hopper, plenty).grid;
  const GpuPolicy policy = choose_gpu_policy(plan, workload, hopper);
  EXPECT_TRUE(policy.rotates_windows);
  EXPECT_EQ(policy.step_keys, 1);
  EXPECT_EQ(
      choose_gpu_policy(plan, {.points = 1 << 21, .batch = 8}, hopper).interpolation_for(8, 0),
      GpuInterpolation::patches);
  Hardware repeatable = hopper;
  repeatable.deterministic = true;
  EXPECT_FALSE(choose_gpu_policy(plan, workload, repeatable).rotates_windows);
}

TEST(GpuPolicy, APlanForType1SortsByCellOnlyForStripsAndCopiesFewValues) {
  const GridPlan plan =
      choose_design({.modes = {1024, 1024}}, {.points = 1 << 24}, hopper, plenty).grid;
  const auto policy_for = [&](int type, std::int64_t batch, const Hardware& hardware) {
    return choose_gpu_policy(plan, {.points = 1 << 24, .batch = batch, .type = type}, hardware);
  };
  for (const int type : {0, 2}) {
    EXPECT_GT(policy_for(type, 1, hopper).step_keys, 1);
    EXPECT_EQ(policy_for(type, 1, hopper).paged_share, 1);
  }
  EXPECT_EQ(policy_for(1, 1, hopper).step_keys, 1);
  EXPECT_LE(policy_for(1, 1, hopper).paged_share, 0.75);
  EXPECT_EQ(policy_for(1, 8, turing).spreading_for(8, false), GpuSpreading::strips);
  Hardware repeatable = hopper;
  repeatable.deterministic = true;
  EXPECT_EQ(policy_for(1, 1, repeatable).step_keys, policy_for(0, 1, repeatable).step_keys);
}

TEST(GpuPasses, AFrugalBatchHoldsAboutTheMemoryOfOneUsualGrid) {
  for (const Shape& modes : {Shape{1 << 18}, Shape{100, 100}, Shape{220, 220}, Shape{900, 900},
                             Shape{2048, 2048}, Shape{64, 64, 64}, Shape{192, 192, 192}}) {
    SCOPED_TRACE(format_shape(modes));
    const Options options{.modes = modes, .tolerance = 1e-3, .batch = 1000};
    const std::int64_t count = checked_product(modes, "the modes");
    Workload workload{.points = count / 2, .batch = options.batch, .is_frugal = true};
    const Design frugal = choose_design(options, workload, hopper, plenty);
    const std::int64_t grid_bytes = 8 * frugal.grid.cell_count();
    const std::int64_t most_bytes =
        std::max<std::int64_t>(40 << 20, 8 * count * (modes.size() == 2 ? 20 : 26) / 10);
    EXPECT_LE(frugal.vectors_per_pass * grid_bytes, most_bytes);
    EXPECT_GT(2 * (frugal.vectors_per_pass + 1) * grid_bytes, most_bytes);
    workload.is_frugal = false;
    EXPECT_GT(design_for_grid(frugal.grid, workload, hopper, plenty).vectors_per_pass,
              frugal.vectors_per_pass);
  }
}

TEST(GpuPasses, AFrugalPlanIn3dGivesUpALittleSpeedForASmallerGrid) {
  const auto cells_if = [&](double tolerance, bool is_frugal) {
    const Workload workload{.points = 10000000, .is_frugal = is_frugal};
    return choose_design({.modes = {160, 160, 160}, .tolerance = tolerance}, workload, hopper,
                         plenty)
        .grid.cell_count();
  };
  EXPECT_LT(cells_if(1e-3, true), cells_if(1e-3, false));
  // Here only much slower plans would be small enough.
  EXPECT_EQ(cells_if(1e-5, true), cells_if(1e-5, false));
}

TEST(GpuPolicy, ManyPointsInDoubleAvoidAGridOnWhichTheirCentreWouldBeACrowd) {
  const auto crowd_for = [](std::int64_t points) {
    const Options options{.modes = {3600, 3600}, .tolerance = 1e-7};
    return crowd_points(
        choose_design(options, {.is_double = true, .points = points}, hopper, plenty).grid);
  };
  EXPECT_LT(crowd_for(100000), 1e6);
  EXPECT_GT(crowd_for(6400000), 1e6);
}

TEST(GpuPasses, AFrugalBatchPrefersAGridThatNeedsFewPasses) {
  Hardware portable = hopper;
  portable.double_tensor_cores = false;
  const Options options{.modes = {320, 320}, .tolerance = 1e-4, .batch = 32};
  const auto cells_if = [&](bool is_frugal) {
    const Workload workload{.points = 327680, .batch = 32, .is_frugal = is_frugal};
    return choose_design(options, workload, portable, plenty).grid.cell_count();
  };
  EXPECT_LT(cells_if(true), cells_if(false));
}

TEST(GpuPolicy, OnlyCardsWithFastDoublesUseTheTensorCores) {
  for (const bool is_double : {false, true}) {
    const Workload workload{.is_double = is_double, .points = 1 << 24};
    const GridPlan plan = choose_design({.modes = {64, 64, 64}}, workload, hopper, plenty).grid;
    for (const Hardware& hardware : {hopper, turing}) {
      const GpuPolicy policy = choose_gpu_policy(plan, workload, hardware);
      EXPECT_EQ(policy.tensor_tiles, is_double && hardware.double_tensor_cores);
      EXPECT_EQ(policy.spreading == GpuSpreading::halves,
                !is_double && hardware.double_tensor_cores);
    }
  }
}

TEST(GpuPolicy, ABatchIn2dSharesItsWindowsWhereItsValuesStayInTheCache) {
  using enum GpuSpreading;
  const Workload workload{.points = 1 << 18, .batch = 8};
  const auto policy_on = [&](const Hardware& hardware) {
    const Options options{.modes = {256, 256}, .tolerance = 1e-4, .batch = 8};
    return choose_gpu_policy(choose_design(options, workload, hardware, plenty).grid, workload,
                             hardware);
  };
  const GpuPolicy policy = policy_on(hopper);
  EXPECT_EQ(policy.interpolation_for(3, 0), GpuInterpolation::halves);
  EXPECT_EQ(policy.interpolation_for(2, 0), GpuInterpolation::patches);
  EXPECT_EQ(policy.step_keys, 1);
  EXPECT_EQ(policy.spreading_for(2, false), tiles);
  EXPECT_EQ(policy.spreading_for(3, true), halves);
  EXPECT_EQ(policy.spreading_for(64, false), halves);
  EXPECT_EQ(policy.spreading_for(64, true), tiles);
  Hardware repeatable = hopper;
  repeatable.deterministic = true;
  for (const Hardware& hardware : {turing, repeatable}) {
    EXPECT_EQ(policy_on(hardware).interpolation_for(8, 0), GpuInterpolation::patches);
    EXPECT_EQ(policy_on(hardware).spreading_for(5, false), tiles);
    EXPECT_EQ(policy_on(hardware).spreading_for(8, false), strips);
  }
}

}  // namespace
}  // namespace nufft::testing
