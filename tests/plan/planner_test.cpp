#include "plan/planner.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "math/kaiser_bessel.hpp"
#include "plan/error_model.hpp"
#include "plan/gpu_policy.hpp"
#include "plan/type3_planner.hpp"

namespace nufft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Hardware hopper{.is_gpu = true,
                          .compute_capability = 90,
                          .multiprocessors = 132,
                          .double_tensor_cores = true,
                          .cache_bytes = 50 << 20,
                          .shared_bytes = 227 << 10};
constexpr Hardware turing{.is_gpu = true,
                          .compute_capability = 75,
                          .multiprocessors = 40,
                          .fast_double = false,
                          .cache_bytes = 4 << 20};
constexpr double plenty = 1e12;

TEST(Planner, AliasingMatchesQuadratureInLongDouble) {
  struct Known {
    int width;
    double oversampling;
    double aliasing;
  };
  for (const Known known : {Known{2, 2, 3.6e-2},
                            {4, 1.25, 4.3e-3},
                            {7, 1.5, 5.2e-6},
                            {11, 1.75, 3.3e-10},
                            {16, 1.125, 4.0e-8},
                            {8, 4, 1.8e-9}}) {
    const double beta = choose_beta(known.width, known.oversampling, false);
    const AxisError error =
        axis_error(8000, static_cast<std::int64_t>(8000 * known.oversampling), known.width, beta);
    EXPECT_NEAR(error.mean_aliasing / known.aliasing, 1, 0.05) << known.width;
  }
}

TEST(Planner, FftSizesAreEvenSmoothAndClose) {
  for (std::int64_t least = 1; least < 100000; least += 1 + least / 50) {
    std::int64_t size = next_fft_size(least);
    EXPECT_GE(size, least);
    EXPECT_LE(size, 2 + least * 108 / 100);
    EXPECT_EQ(size % 2, 0);
    for (const int prime : {2, 3, 5, 7}) {
      while (size % prime == 0) size /= prime;
    }
    EXPECT_EQ(size, 1);
  }
}

TEST(Planner, VeryLongAxesHaveSizesCloserTogether) {
  for (std::int64_t least = (1 << 24) + 1; least < 1 << 26; least += least / 300)
    EXPECT_LE(next_fft_size(least), least * 1051 / 1000);
}

TEST(Planner, EveryPromisedToleranceHasAPlan) {
  for (const Hardware& hardware : {Hardware{}, hopper, turing}) {
    for (const Shape& modes :
         {Shape{2}, Shape{100000}, Shape{3, 500}, Shape{7, 7, 5}, Shape{200, 100, 31}}) {
      for (const bool strict : {false, true}) {
        for (const double tolerance : {0.5, 1e-1, 1e-6, 1e-13}) {
          const Design design =
              choose_design({.modes = modes, .tolerance = tolerance, .strict = strict},
                            {.is_double = tolerance < 1e-6, .points = 1000000}, hardware, plenty);
          EXPECT_LE(design.grid.predicted_error, tolerance);
          EXPECT_GE(design.grid.axes[0].cells, 2 * design.grid.width);
        }
      }
    }
  }
}

TEST(Planner, OversamplingFollowsTheCost) {
  for (const Hardware& hardware : {Hardware{}, hopper}) {
    const auto cells_for = [&](std::int64_t points) {
      return choose_design({.modes = {128, 128, 128}, .tolerance = 1e-8},
                           {.is_double = true, .points = points}, hardware, plenty)
          .grid.cell_count();
    };
    EXPECT_LT(cells_for(10000), cells_for(500000000));
  }
}

TEST(Planner, SumsDirectlyOnlyWhereThatIsCheap) {
  for (const Hardware& hardware : {Hardware{}, hopper, turing}) {
    EXPECT_FALSE(choose_design({.modes = {8}}, {.points = 5}, hardware, plenty).gridding);
    EXPECT_TRUE(
        choose_design({.modes = {8}, .width = 8}, {.points = 5}, hardware, plenty).gridding);
    EXPECT_TRUE(choose_design({.modes = {4096}}, {.points = 4096}, hardware, plenty).gridding);
  }
}

TEST(Planner, TakesASmallerGridWhereTheBestDoesNotFit) {
  const Options options{.modes = {256, 256, 256}, .tolerance = 1e-3};
  const Design best = choose_design(options, {.points = 100000000}, hopper, plenty);
  const Design lean = choose_design(options, {.points = 100000000}, hopper, best.memory_bytes - 1);
  EXPECT_LT(lean.grid.cell_count(), best.grid.cell_count());
  EXPECT_THROW(choose_design(options, {.points = 100000000}, hopper, 1e9), ResourceError);
}

TEST(Planner, NamesTheThreadsWhereFewerWouldFit) {
  const Options options{.modes = {200, 200}, .oversampling = 2};
  const auto design = [&](int threads, double bytes) {
    return choose_design(options, {.points = 10000}, {.threads = threads}, bytes);
  };
  EXPECT_NO_THROW(design(1, 4e6));
  EXPECT_THAT([&] { design(256, 4e6); },
              ThrowsMessage<ResourceError>(HasSubstr("use fewer threads")));
  EXPECT_THAT([&] { design(256, 1e6); },
              ThrowsMessage<ResourceError>(HasSubstr("use fewer modes")));
}

TEST(Planner, RefusesOptionsOutOfRange) {
  for (const Options& options :
       std::vector<Options>{{},
                            {.modes = {4, 4, 4, 4}},
                            {.modes = {4, 0}},
                            {.modes = {4}, .tolerance = NAN},
                            {.modes = {4}, .tolerance = 1},
                            {.modes = {4}, .sign = 0},
                            {.modes = {4}, .spacing = {0}},
                            {.modes = {4}, .spacing = {1, 1}},
                            {.modes = {4}, .units = Units::cycles, .spacing = {1}},
                            {.modes = {4}, .origin = {INFINITY}},
                            {.modes = {4}, .scale = NAN},
                            {.modes = {4}, .width = 17},
                            {.modes = {4}, .oversampling = 1},
                            {.modes = {4}, .batch = 0}}) {
    EXPECT_THROW(validate(options, true), InputError);
  }
}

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
