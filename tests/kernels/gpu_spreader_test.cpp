// Every GPU kernel against the CPU's, which are tested against a plain serial gridder.

#include <ranges>

#include "kernels/gpu_support.hpp"
#include "plan/gpu_policy.hpp"
#include "plan/planner.hpp"

namespace nufft::testing::gridding {
namespace {

using GpuWidth = ::testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(Every, GpuWidth, ::testing::Range(min_width, max_width<double> + 1),
                         ::testing::PrintToStringParamName());

TEST_P(GpuWidth, MatchesTheCpu) {
  NUFFT_REQUIRE_GPU();
  const int width = GetParam();
  const std::int64_t least = 2 * width;
  for (const Shape& cells : {Shape{1802}, Shape{134, 38}, Shape{least + 6, least + 2, least + 4}}) {
    for (const auto& [count, vectors] : {std::pair{3000, 1}, std::pair{5, 2}}) {
      if (cells.size() == 3) {
        EXPECT_EQ(
            choose_gpu_policy(plan_for(cells, width), {.is_double = true, .points = count}, {})
                .interpolation,
            count == 5 ? GpuInterpolation::teams : GpuInterpolation::tiles);
      }
      if (width <= max_width<float>) expect_like_cpu<float>(cells, width, count, vectors);
      expect_like_cpu<double>(cells, width, count, vectors);
    }
  }
}

TEST_P(GpuWidth, ReadsPackedPoints) {
  NUFFT_REQUIRE_GPU();
  const int width = GetParam();
  const GridPlan plan = plan_for({134, 2 * width + 2, 2 * width + 8}, width);
  for (const int count : {12000, 40}) {
    if (width <= max_width<float>) expect_like_cpu<float>(packed<float>(plan), count, 2, 4);
    expect_like_cpu<double>(packed<double>(plan), count, 1, 4);
  }
}

/// From less than a point to a step, where tiles jump, to a few. In 3D double the tiles are tall.
TEST_P(GpuWidth, GridsSparsePoints) {
  NUFFT_REQUIRE_GPU();
  const int width = GetParam();
  const Hardware hardware = open_device({.backend = Backend::gpu})->hardware();
  const GridPlan volume = plan_for({134, 70, 36}, width);
  const GridPlan image = plan_for({300, 202}, width);
  for (const int count : {1500, 9000}) {
    ASSERT_EQ(choose_gpu_policy(volume, {.is_double = true, .points = count}, hardware).tall_tiles,
              hardware.double_tensor_cores && width >= 8 && width <= 13);
    expect_like_cpu<double>(volume, count, 1, 4);
    expect_like_cpu<double>(packed<double>(volume), count, 2, 4);
    expect_like_cpu<double>(image, count / 2, 1, 4);
    if (width > max_width<float>) continue;
    expect_like_cpu<float>(volume, count, 1, 4);
    expect_like_cpu<float>(image, count / 2, 5, 4);
  }
}

TEST_P(GpuWidth, SharesItsWindowsAcrossABatch) {
  NUFFT_REQUIRE_GPU();
  const int width = std::min(GetParam(), max_width<float>);
  // Full and partial groups of vectors; with points spread out, in a cluster, and on a small grid.
  const auto vectors = std::int64_t{6} + GetParam();
  const double reach = GetParam() % 2 == 0 || GetParam() < max_width<float> ? 4 : 0.05;
  const Shape cells = GetParam() % 3 == 0 ? Shape{2 * width, 2 * width + 2} : Shape{134, 38};
  const Hardware hardware = open_device({.backend = Backend::gpu})->hardware();
  GridPlan plan = plan_for(cells, width);
  ASSERT_EQ(choose_gpu_policy(plan, {.points = 2500}, hardware).spreading_for(vectors, true),
            GpuSpreading::strips);
  plan.predicted_error = room_for_halves;
  ASSERT_EQ(choose_gpu_policy(plan, {.points = 2500}, hardware).spreading_for(vectors, true),
            hardware.double_tensor_cores ? GpuSpreading::halves : GpuSpreading::strips);
  expect_like_cpu<float>(cells, width, 2500, vectors, reach);
}

/// In reverse order, each point falls to another thread, which goes round its window another way.
TEST(GpuSpreader, PatchesGiveAPointTheSameBitsInAnyOrder) {
  NUFFT_REQUIRE_GPU();
  const auto gpu = open_device({.backend = Backend::gpu});
  for (int width = min_width; width <= max_width<float>; ++width) {
    const GridPlan plan = plan_for({134, 70}, width);
    for (const std::int64_t count : {9001, 40001}) {
      SCOPED_TRACE(fmt::format("width {}, {} points", width, count));
      const GpuPolicy policy = choose_gpu_policy(plan, {.points = count}, gpu->hardware());
      ASSERT_EQ(policy.interpolation, GpuInterpolation::patches);
      ASSERT_EQ(policy.rotates_windows, count < plan.cell_count());
      expect_like_cpu<float>(plan, count, 2, 4);
      std::vector<float> points = random_reals<float>(2 * count, 1);
      const auto forwards = grid_both_ways(*gpu, plan, points, 1).values;
      std::ranges::reverse(points);
      for (std::int64_t point = 0; point < count; ++point)
        std::swap(points[2 * point], points[2 * point + 1]);
      EXPECT_TRUE(std::ranges::equal(forwards | std::views::reverse,
                                     grid_both_ways(*gpu, plan, points, 1).values));
    }
  }
}

TEST(GpuSpreader, MatchesTheCpuOnGridsSmallerThanATile) {
  NUFFT_REQUIRE_GPU();
  for (const Shape& cells : {Shape{4}, Shape{4, 6}, Shape{6, 4, 4}, Shape{300, 4, 6}}) {
    expect_like_cpu<float>(cells, 2, 300, 5);
    expect_like_cpu<double>(cells, 2, 300, 5);
  }
}

TEST(GpuSpreader, MatchesTheCpuInLongWorkItems) {
  NUFFT_REQUIRE_GPU();
  for (const Shape& cells : {Shape{40000}, Shape{280, 150}, Shape{136, 30, 36}}) {
    for (const double reach : {4.0, 0.3}) {
      expect_like_cpu<float>(cells, 7, 150000, 5, reach);
      expect_like_cpu<double>(cells, 11, 150000, 1, reach);
      if (cells.size() != 2) continue;
      for (const int vectors : {4, 11}) expect_like_cpu<float>(cells, 8, 150000, vectors, reach);
    }
  }
}

TEST(GpuSpreader, InterpolatesADenseClusterOnASparseGridByTiles) {
  const Shape cells{136, 60, 72};
  const GpuPolicy policy = choose_gpu_policy(plan_for(cells, 7), {.points = 3000}, {});
  EXPECT_EQ(policy.interpolation_for(1, 1.1), GpuInterpolation::teams);
  EXPECT_EQ(policy.interpolation_for(1, 30), GpuInterpolation::tiles);
  EXPECT_EQ(choose_gpu_policy(plan_for(cells, 7), {.points = 3000}, {.deterministic = true})
                .interpolation_for(1, 30),
            GpuInterpolation::teams);
  NUFFT_REQUIRE_GPU();
  expect_like_cpu<float>(cells, 7, 3000, 3, 0.3);
  expect_like_cpu<double>(cells, 13, 3000, 3, 0.3);
  // This cluster is still loose enough for tall tiles.
  expect_like_cpu<double>(cells, 11, 3000, 3, 1.5);
  expect_like_cpu<double>({1500, 1402}, 11, 3000, 3, 0.03);
}

TEST(GpuSpreader, CoarseSumsStayWithinTheirError) {
  NUFFT_REQUIRE_GPU();
  const auto gpu = open_device({.backend = Backend::gpu});
  for (const Shape& cells : {Shape{136, 30, 36}, Shape{136, 70}}) {
    for (int width = min_width; width <= widest_for_halves(std::ssize(cells)); ++width) {
      GridPlan plan = plan_for(cells, width);
      plan.predicted_error = 1e-4;
      ASSERT_EQ(choose_gpu_policy(plan, {.points = 50000}, gpu->hardware()).coarse_sums,
                gpu->hardware().double_tensor_cores && plan.dimensions == 3);
      const std::vector<float> points = random_reals<float>(150000, 1);
      const Gridded<float> expected =
          grid_both_ways(*open_device({.backend = Backend::cpu}), plan, points, 3);
      const Gridded<float> actual = grid_both_ways(*gpu, plan, points, 3);
      EXPECT_LE(relative_error(actual.grids, expected.grids), coarse_sum_error) << width;
      EXPECT_LE(relative_error(actual.values, expected.values), half_product_error) << width;
    }
  }
}

/// Sums that round towards zero err most with positive values, and with just too few to a step to
/// be compensated.
TEST(GpuSpreader, CoarseSumsOfPositiveValuesKeepTheirTightestTolerance) {
  NUFFT_REQUIRE_GPU();
  const Options options{.modes = {32, 32, 32},
                        .tolerance = 1.3e-5,
                        .width = 7,
                        .oversampling = 2,
                        .compute = {.backend = Backend::gpu}};
  constexpr std::int64_t count = 700000;
  const Hardware hardware = open_device(options.compute)->hardware();
  ASSERT_EQ(uses_coarse_sums(choose_design(options, {.points = count}, hardware, 1e9).grid, false,
                             hardware),
            hardware.double_tensor_cores);
  const std::vector<double> points = random_reals<double>(3 * count, 1);
  AnyPlan plan(options, false);
  AnyPlan exact({.modes = options.modes, .tolerance = 1e-9, .compute = options.compute}, true);
  plan.set_points(points);
  exact.set_points(points);
  const Exact values(count, 0.7F);
  EXPECT_LE(relative_error(plan.type1(values), exact.type1(values)), options.tolerance);
}

/// Halves span 12 orders of magnitude, and floats 80. Here each vector has a size of its own, and
/// grows by 15 orders along the slowest axis, so that every work item must change its scale.
TEST(GpuSpreader, HalvesKeepTheirPrecisionAtAnySize) {
  NUFFT_REQUIRE_GPU();
  using Complex = std::complex<float>;
  constexpr std::int64_t count = 600000;
  const std::array sizes{1e-32, 1.0, 0.0, 1e30, 1e-12};
  for (const auto& [cells, vectors] : {std::pair{Shape{100, 40, 44}, 5}, {Shape{100, 1500}, 5}}) {
    GridPlan plan = plan_for(cells, 7);
    plan.predicted_error = room_for_halves;
    const std::int64_t size = plan.cell_count();
    const std::vector<float> points = random_reals<float>(count * plan.dimensions, 1, 0.3, 6);
    std::vector<Complex> values = random_complex<float>(vectors * count, 2);
    std::vector<Complex> grids = random_complex<float>(vectors * size, 3);
    const auto grown = [&](std::int64_t vector, double part) {
      return static_cast<float>(sizes[vector] * std::pow(1e15, part - 0.8));
    };
    for (std::int64_t index = 0; index < vectors * count; ++index)
      values[index] *= grown(index / count, points[index % count * plan.dimensions] / 6);
    for (std::int64_t index = 0; index < vectors * size; ++index)
      grids[index] *=
          grown(index / size, static_cast<double>(index % size) / static_cast<double>(size));

    const auto both_ways = [&, vectors = vectors](Backend backend) {
      const auto device = open_device({.backend = backend});
      Transform<float> transform(*device, {.modes = Shape(plan.dimensions, 2), .batch = vectors},
                                 plan);
      transform.set_points(Points::interleaved(points.data(), count, plan.dimensions));
      const Buffer<Complex> at_points(*device, values);
      const Buffer<Complex> given(*device, grids);
      const Buffer<Complex> spread(*device, vectors * size);
      transform.spread(at_points.data(), spread.data(), vectors);
      transform.interpolate(given.data(), at_points.data(), vectors);
      return std::array{spread.download(), at_points.download()};
    };
    const auto expected = both_ways(Backend::cpu);
    const auto actual = both_ways(Backend::gpu);
    for (int index = 0; index < 2 * vectors; ++index) {
      const auto one_of = [&, vectors = vectors](const std::vector<Complex>& all) {
        const std::int64_t length = std::ssize(all) / vectors;
        return Exact(all.begin() + index / 2 * length, all.begin() + (index / 2 + 1) * length);
      };
      if (sizes[index / 2] == 0) {
        EXPECT_EQ(one_of(actual[index % 2]), one_of(expected[index % 2]));
      } else {
        EXPECT_LE(relative_error(one_of(actual[index % 2]), one_of(expected[index % 2])),
                  2 * half_product_error)
            << format_shape(cells) << ", vector " << index / 2 << ", direction " << index % 2;
      }
    }
  }
}

/// Equal terms are the worst case for rounding, and their exact sum is one point's, multiplied.
TEST(GpuSpreader, ACrowdOfEqualValuesKeepsTheTolerance) {
  NUFFT_REQUIRE_GPU();
  constexpr std::int64_t count = 3000000;
  for (const Shape& modes : {Shape{3000}, Shape{200, 90}, Shape{60, 20, 24}}) {
    // At the grid's seam, at its middle, and elsewhere.
    for (const auto& [place, tolerance, batch] :
         {std::tuple{1e-3, 1e-5, 1}, {3.14, 1e-5, 8}, {-1.0, 1e-6, 2}, {0.4, 1e-4, 1}}) {
      const Options options{.modes = modes,
                            .tolerance = tolerance,
                            .oversampling = 2,
                            .batch = batch,
                            .compute = {.backend = Backend::gpu}};
      AnyPlan plan(options, false);
      plan.set_points(std::vector<double>(count * modes.size(), place));
      const Exact expected = reference_type1(options, std::vector<double>(modes.size(), place),
                                             Exact(batch, 0.7F * double{count}));
      EXPECT_LE(relative_error(plan.type1(Exact(batch * count, 0.7F), batch), expected), tolerance)
          << format_shape(modes) << " at " << place;
    }
  }
}

TEST(GpuSpreader, TakesATrajectoryOnALargeGridFromTwoFronts) {
  NUFFT_REQUIRE_GPU();
  const auto gpu = open_device({.backend = Backend::gpu});
  const auto cpu = open_device({.backend = Backend::cpu});
  const GridPlan plan = plan_for({4000, 4002}, 5);
  // The second count makes one more item.
  for (const std::int64_t count : {2000000, 2001024}) {
    const GpuPolicy policy = choose_gpu_policy(plan, {.points = count}, gpu->hardware());
    if (!policy.has_two_fronts) GTEST_SKIP() << "this card's cache holds the grid";
    const std::vector<float> points = sine_trajectory<float>(count, 2);
    const auto expected = grid_both_ways(*cpu, plan, points, 1);
    const auto actual = grid_both_ways(*gpu, plan, points, 1);
    EXPECT_LE(relative_error(actual.grids, expected.grids), 1e-6);
    EXPECT_LE(relative_error(actual.values, expected.values), 1e-6);
  }
}

/// Cells outside the footprint hold NaN, which any use of them would pass on.
template <typename Real>
void expect_within_footprint(const Shape& cells, int width, std::int64_t count, double centre) {
  using Complex = std::complex<Real>;
  constexpr std::int64_t vectors = 4;
  SCOPED_TRACE(fmt::format("cells {}, width {}, {} points", format_shape(cells), width, count));
  const auto gpu = open_device({.backend = Backend::gpu});
  GridPlan plan = plan_for(cells, width);
  plan.predicted_error = sizeof(Real) == 4 ? room_for_halves : 0;
  const auto spreader = make_spreader<Real>(*gpu, plan, fit_windows<Real>(plan));
  const Buffer<Real> points(
      *gpu, random_reals<Real>(count * plan.dimensions, 1, centre - 0.6, centre + 0.7));
  ASSERT_TRUE(spreader->set_points(Points::interleaved(points.data(), count, plan.dimensions)));
  const std::int64_t size = plan.cell_count();
  const CellRange footprint = spreader->footprint().value_or(CellRange{0, size});
  ASSERT_LT(footprint.count, size / 2);

  const Buffer<std::byte> scratch(*gpu, spreader->prepare(vectors));
  const Buffer<Complex> values(*gpu, random_complex<Real>(vectors * count, 2));
  const Buffer<Complex> whole(*gpu, vectors * size);
  const Buffer<Complex> part(*gpu, std::vector<Complex>(whole.size(), NAN));
  spreader->spread(values.data(), whole.data(), vectors, scratch.data());
  spreader->spread_over(footprint, values.data(), part.data(), vectors, scratch.data());
  std::vector<Complex> padded = part.download();
  for (std::int64_t index = 0; index < whole.size(); ++index) {
    if ((index + size - footprint.first) % size >= footprint.count) padded[index] = 0;
  }
  EXPECT_LE(relative_error(padded, whole.download()), 1e-6);

  spreader->interpolate(whole.data(), values.data(), vectors, scratch.data());
  const std::vector<Complex> expected = values.download();
  spreader->interpolate(part.data(), values.data(), vectors, scratch.data());
  EXPECT_LE(relative_error(values.download(), expected), 1e-6);
}

TEST(GpuSpreader, TouchesNoCellOutsideItsFootprint) {
  NUFFT_REQUIRE_GPU();
  for (const Shape& cells : {Shape{1100000}, Shape{1100, 1000}, Shape{300, 60, 60}}) {
    for (const auto& [count, centre] : {std::pair{300, 0.0}, {200000, 3.0}, {700000, 0.0}}) {
      expect_within_footprint<float>(cells, count > 300 ? 8 : 5, count, centre);
      expect_within_footprint<double>(cells, centre > 0 ? 16 : 13, count, centre);
    }
  }
}

TEST(GpuSpreader, DeterministicRunsGiveTheSameBits) {
  NUFFT_REQUIRE_GPU();
  for (const bool is_double : {false, true}) {
    for (const Shape& modes : {Shape{5000}, Shape{100, 90}, Shape{10, 10, 10}}) {
      // Along the diagonal, with a third of the points on one spot.
      std::vector<double> points;
      for (const double place : random_reals<double>(100000, 6, -3, 6))
        points.insert(points.end(), modes.size(), std::min(place, 3.0));
      const Exact values = random_input(100000, 7);
      Exact first;
      for (int run = 0; run < 10; ++run) {
        AnyPlan plan({.modes = modes,
                      .tolerance = is_double ? 1e-12 : 1e-5,
                      .oversampling = 2,
                      .compute = {.backend = Backend::gpu, .deterministic = true}},
                     is_double);
        plan.set_points(points);
        if (run == 0) first = plan.type1(values);
        ASSERT_TRUE(plan.type1(values) == first) << format_shape(modes);
      }
    }
  }
}

TEST(GpuSpreader, ASampleOfWeightZeroIsLeftOutWhateverItHolds) {
  NUFFT_REQUIRE_GPU();
  // The direct sum, and then tiles and strips.
  for (const auto& [modes, count, batch] : std::vector<std::tuple<Shape, std::int64_t, int>>{
           {{3}, 9, 1}, {{500}, 2000, 1}, {{16, 16}, 2000, 8}, {{8, 8, 8}, 2000, 1}}) {
    for (const bool deterministic : {false, true}) {
      const Options options{.modes = modes,
                            .oversampling = count > 9 ? 2.0 : 0.0,
                            .batch = batch,
                            .compute = {.backend = Backend::gpu, .deterministic = deterministic}};
      const std::vector<double> points = random_reals<double>(count * std::ssize(modes), 1);
      std::vector<double> weights(count, 1);
      Exact values = random_input(batch * count, 2);
      weights[7] = weights[8] = 0;
      for (int vector = 0; vector < batch; ++vector)
        values[vector * count + 7] = values[vector * count + 8] = 0;
      const Exact expected = reference_type1(options, points, values);
      values[7] = NAN;
      values[8] = {0, INFINITY};
      AnyPlan plan(options, false);
      plan.set_points(points);
      plan.set_weights(weights);
      EXPECT_EQ(plan.info().gridding, count > 9);
      EXPECT_LE(relative_error(plan.type1(values, batch), expected), options.tolerance);
    }
  }
}

TEST(GpuSpreader, FixedPointPassesOnZerosAndValuesThatAreNotFinite) {
  NUFFT_REQUIRE_GPU();
  AnyPlan plan({.modes = {32},
                .oversampling = 2,
                .compute = {.backend = Backend::gpu, .deterministic = true}},
               false);
  plan.set_points({0.1, 0.2});
  const Exact modes = plan.type1({0, 0, 1, NAN, 1e-30, 0}, 3);
  EXPECT_EQ(modes[16], 0.0);
  EXPECT_TRUE(std::isnan(modes[32 + 16].real()));
  EXPECT_NEAR(modes[64 + 16].real(), 1e-30, 1e-35);
}

}  // namespace
}  // namespace nufft::testing::gridding
