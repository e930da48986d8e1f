#include <gmock/gmock.h>

#include <thread>

#include "backend/buffer.hpp"
#include "support/backends.hpp"
#include "support/transforms.hpp"
#include "transform/transform.hpp"

namespace nufft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Singles = std::vector<std::complex<float>>;
NUFFT_BACKEND_SUITE(PlanLife);

Compute repeatable(Compute compute) {
  compute.deterministic = true;
  return compute;
}

TEST_P(PlanLife, NewPointsKeepMemoryFlatAndMatchAFreshPlan) {
  const Options options{.modes = {256, 256}, .oversampling = 1.5, .compute = repeatable(compute())};
  AnyPlan plan(options, false);
  std::int64_t early_bytes = 0;
  for (int turn = 0; turn < 1000; ++turn) {
    const std::int64_t count = 1 + 97 * std::abs(turn % 50 - 25);
    const std::vector<double> points = random_reals<double>(2 * count, turn);
    plan.set_points(points);
    if (turn < 100) early_bytes = std::max(early_bytes, plan.held_bytes());
    ASSERT_LE(plan.held_bytes(), early_bytes + early_bytes / 100);
    if (turn % 37 != 0) continue;
    AnyPlan fresh(options, false);
    fresh.set_points(points);
    const Exact values = random_input(count, turn);
    ASSERT_TRUE(plan.type1(values) == fresh.type1(values)) << turn;
  }
}

TEST_P(PlanLife, EightThreadsGetTheSerialResults) {
  const auto work = [](int seed) {
    Exact all;
    for (std::int64_t size = 20 + seed; size < 60; size += 10) {
      AnyPlan plan({.modes = {size, 33}, .oversampling = 2, .compute = repeatable(compute())},
                   seed % 2 == 0);
      plan.set_points(random_reals<double>(1000, seed));
      const Exact result = plan.type2(plan.type1(random_input(500, seed)));
      all.insert(all.end(), result.begin(), result.end());
    }
    return all;
  };
  std::vector<Exact> results(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int seed = 0; seed < 8; ++seed)
      threads.emplace_back([&, seed] { results[seed] = work(seed); });
  }
  for (int seed = 0; seed < 8; ++seed) EXPECT_TRUE(results[seed] == work(seed)) << seed;
}

TEST_P(PlanLife, BatchRunsInPassesUnderAMemoryLimit) {
  Options options{.modes = {100, 100}, .oversampling = 2, .batch = 23, .compute = compute()};
  options.compute.memory_limit = 3 << 20;
  options.compute.threads = 2;  // Each has buffers, which count towards the limit.
  const std::vector<double> points = random_reals<double>(40, 1);
  AnyPlan plan(options, false);
  plan.set_points(points);
  for (const std::int64_t batch : {23, 1, 30}) {
    const Exact values = random_input(20 * batch, 2);
    EXPECT_LE(relative_error(plan.type1(values, batch), reference_type1(options, points, values)),
              options.tolerance);
    EXPECT_LE(plan.held_bytes(), options.compute.memory_limit);
  }
}

TEST_P(PlanLife, ABatchOfSeveralSetsThatPassesTheLimitIsRefused) {
  Options options{.modes = {64, 64}, .oversampling = 2, .compute = compute()};
  options.compute.memory_limit = 4 << 20;
  options.compute.threads = 1;
  AnyPlan plan(options, false);
  plan.set_points(random_reals<double>(800, 1), 4);
  EXPECT_THAT([&] { plan.type1(random_input(400 * 200, 2), 200); },
              ThrowsMessage<ResourceError>(HasSubstr("200 vectors for each of 4 point sets")));
  plan.type1(random_input(800, 2), 2);
  EXPECT_LE(plan.held_bytes(), options.compute.memory_limit);
}

TEST_P(PlanLife, CopiesOfHostArraysKeepTheLimitToo) {
  Options options{.modes = {100, 100}, .oversampling = 2, .compute = compute()};
  options.compute.memory_limit = 3 << 20;
  options.compute.threads = 1;
  const std::vector<double> points = random_reals<double>(6, 1);
  Plan<float> plan(options);
  plan.set_points(Points::interleaved(points.data(), 3, 2));
  const Singles values = random_complex<float>(3 * 70, 2);
  Singles coefficients(70 * 10000);
  plan.type1(values, coefficients);
  EXPECT_LE(relative_error(coefficients,
                           reference_type1(options, points, {values.begin(), values.end()})),
            options.tolerance);
  EXPECT_LE(plan.info().memory_bytes, options.compute.memory_limit);
}

TEST(CpuMemory, StaysWithinItsEstimateOnAnyNumberOfThreads) {
  for (const Shape& modes : {Shape{40000}, Shape{150, 130}, Shape{40, 36, 32}}) {
    for (const int threads : {1, 16, 64}) {
      for (const std::int64_t count : {3000, 300000}) {
        const Options options{.modes = modes,
                              .oversampling = 2,
                              .batch = 3,
                              .compute = {.backend = Backend::cpu, .threads = threads}};
        const auto device = open_device(options.compute);
        Transform<double> transform(*device, options);
        const auto points = random_reals<double>(count * std::ssize(modes), 1);
        transform.set_points(
            Points::interleaved(points.data(), count, static_cast<int>(modes.size())));
        Exact coefficients(3 * mode_count(options));
        transform.type1(random_input(3 * count, 2).data(), coefficients.data(), 3);
        EXPECT_LE(device->peak_bytes(), transform.design().memory_bytes)
            << format_shape(modes) << ", " << count << " points, " << threads << " threads";
      }
    }
  }
}

TEST_P(PlanLife, TakesHostArraysSeparateAxesAndAWorkspace) {
  const Options options{
      .modes = {30, 20}, .oversampling = 2, .external_workspace = true, .compute = compute()};
  const std::vector<double> first{0.1, 2.0, -1.0};
  const std::vector<double> second{-3.0, 0.5, 0.25};
  Plan<float> plan(options);
  plan.set_points(Points::separate({first.data(), second.data()}, 3));
  const Singles values{1, 2, 3};
  Singles coefficients(600);
  EXPECT_THAT([&] { plan.type1(values, coefficients); },
              ThrowsMessage<InputError>(HasSubstr("workspace")));

  const auto device = open_device(compute());
  const Buffer<std::byte> workspace(*device, plan.info().workspace_bytes);
  plan.set_workspace(workspace.span());
  plan.type1(values, coefficients);
  EXPECT_LE(relative_error(coefficients,
                           reference_type1(options, {0.1, -3.0, 2.0, 0.5, -1.0, 0.25}, {1, 2, 3})),
            options.tolerance);
}

TEST_P(PlanLife, WrongLengthsAreNamed) {
  Plan<float> plan({.modes = {10}, .compute = compute()});
  Singles values(6);
  Singles coefficients(20);
  EXPECT_THAT([&] { plan.type1(values, coefficients); },
              ThrowsMessage<InputError>(HasSubstr("call set_points first")));
  const std::vector<float> points{0, 1, 2, 3};
  EXPECT_THAT([&] { plan.set_points(Points::interleaved(points.data(), 2, 2)); },
              ThrowsMessage<InputError>(HasSubstr("2 coordinates")));
  plan.set_points(Points::interleaved(points.data(), 4, 1));
  EXPECT_THAT([&] { plan.type1(values, coefficients); },
              ThrowsMessage<InputError>(HasSubstr("values has 6 numbers")));
  EXPECT_THAT([&] { plan.type2(values, coefficients); },
              ThrowsMessage<InputError>(HasSubstr("coefficients has 6 numbers")));
  EXPECT_THAT([&] { plan.set_weights(std::vector<float>(3)); },
              ThrowsMessage<InputError>(HasSubstr("weights has 3 numbers")));
}

TEST_P(PlanLife, SpreadingAloneWorksWhereTheTransformIsSummedDirectly) {
  Plan<float> plan({.modes = {8}, .compute = compute()});
  const float point = 0;
  plan.set_points(Points::interleaved(&point, 1, 1));
  plan.set_weights(std::vector<float>{3});
  ASSERT_FALSE(plan.info().gridding);
  Singles grid(plan.info().fine_grid[0]);
  plan.spread(Singles{2}, grid);
  EXPECT_NEAR(grid.front().real(), 6, 1e-3);
  EXPECT_NEAR(grid[1].real(), grid.back().real(), 1e-3);
  EXPECT_EQ(grid[grid.size() / 2], 0.0F);
}

TEST(Plan, GpuThatIsAbsentIsAPlainError) {
  EXPECT_THAT(
      [] { Plan<float>({.modes = {8}, .compute = {.backend = Backend::gpu, .device = 99}}); },
      ThrowsMessage<DeviceError>(
          HasSubstr(survey_gpus().obstacle.empty() ? "there is no GPU 99" : "no GPU is usable")));
}

TEST(GpuPlanMemory, ABatchTakesMoreGridsOnlyWhereALimitOffersTheRoom) {
  NUFFT_REQUIRE_GPU();
  Options options{
      .modes = {220, 220}, .tolerance = 1e-3, .batch = 250, .compute = {.backend = Backend::gpu}};
  const std::vector<float> points = random_reals<float>(2 * 40000, 1);
  const auto values = random_complex<float>(options.batch * 40000, 2);
  const auto run = [&] {
    Plan<float> plan(options);
    plan.set_points(Points::interleaved(points.data(), 40000, 2));
    const std::int64_t bytes = plan.info().memory_bytes;
    std::vector<std::complex<float>> coefficients(options.batch * mode_count(options));
    plan.type1(values, coefficients);
    return std::pair(bytes, coefficients);
  };
  const auto [frugal_bytes, frugal] = run();
  options.compute.memory_limit = 1 << 30;
  const auto [roomy_bytes, roomy] = run();
  EXPECT_LE(frugal_bytes, 41 << 20);
  EXPECT_GT(roomy_bytes, 100 << 20);
  EXPECT_LE(relative_error(frugal, roomy), 2 * options.tolerance);
}

TEST(GpuPlanMemory, CrowdedCellsCountTowardsWhatABatchMayHold) {
  NUFFT_REQUIRE_GPU();
  constexpr std::int64_t count = 40000;
  Options options{
      .modes = {220, 220}, .tolerance = 3e-6, .batch = 64, .compute = {.backend = Backend::gpu}};
  // Two crowds, with half of the grid's rows between them.
  std::vector<float> points = random_reals<float>(2 * count, 1);
  std::fill_n(points.begin(), 3 * count / 4, -1.6F);
  std::fill_n(points.rbegin(), 3 * count / 4, 1.6F);
  const auto values = random_complex<float>(options.batch * count, 2);
  const auto run = [&] {
    Plan<float> plan(options);
    plan.set_points(Points::interleaved(points.data(), count, 2));
    const PlanInfo info = plan.info();
    std::vector<std::complex<float>> coefficients(options.batch * mode_count(options));
    plan.type1(values, coefficients);
    return std::pair(info, coefficients);
  };
  const auto [frugal_info, frugal] = run();
  options.compute.memory_limit = 1 << 30;
  const auto [roomy_info, roomy] = run();
  const std::int64_t grid_bytes = 8 * roomy_info.fine_grid[0] * roomy_info.fine_grid[1];
  EXPECT_GT(roomy_info.workspace_bytes, 2 * options.batch * grid_bytes) << "no crowd was found";
  EXPECT_LE(frugal_info.memory_bytes, 41 << 20);
  EXPECT_LE(relative_error(frugal, roomy), 2 * options.tolerance);
}

}  // namespace
}  // namespace nufft::testing
