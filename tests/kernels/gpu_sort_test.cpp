// The GPU's sorts of many points, judged by what is then gridded.

#include <numbers>

#include "kernels/gpu_support.hpp"
#include "plan/gpu_policy.hpp"

namespace nufft::testing::gridding {
namespace {

/// With `deterministic` the same points take the radix sort, and pages made after it.
template <typename Real>
void expect_like_cpu_through_buckets(const Shape& cells, std::int64_t vectors, double reach) {
  const Hardware hardware = open_device({.backend = Backend::gpu})->hardware();
  const std::int64_t count = hardware.cache_bytes / sizeof(std::complex<Real>) + 12345;
  const GpuPolicy policy = choose_gpu_policy(
      plan_for(cells, 3), {.is_double = sizeof(Real) == 8, .points = count}, hardware);
  ASSERT_EQ(policy.paged_share == 1, cells.size() < 3);
  GridPlan roomy = plan_for(cells, 3);
  roomy.predicted_error = room_for_halves;
  ASSERT_EQ(choose_gpu_policy(roomy, {.points = 2 * count}, hardware).paged_share == 1,
            cells.size() < 3 || hardware.double_tensor_cores);
  ASSERT_EQ(policy.scatters_to_buckets, hardware.shared_bytes > dealing_bytes);
  expect_like_cpu<Real>(cells, 3, count, vectors, reach);
}

using GpuBuckets = ::testing::TestWithParam<Shape>;
INSTANTIATE_TEST_SUITE_P(Every, GpuBuckets,
                         ::testing::Values(Shape{1 << 21}, Shape{1500, 1402},
                                           Shape{150, 142, 130}));

TEST_P(GpuBuckets, MatchTheCpu) {
  NUFFT_REQUIRE_GPU();
  expect_like_cpu_through_buckets<float>(GetParam(), 2, 4);
  expect_like_cpu_through_buckets<double>(GetParam(), 1, 4);
}

TEST_P(GpuBuckets, FollowTheDensityOrGiveWayToTheRadixSort) {
  NUFFT_REQUIRE_GPU();
  expect_like_cpu_through_buckets<double>(GetParam(), 1, 2);
  expect_like_cpu_through_buckets<double>(GetParam(), 1, GetParam().size() == 1 ? 0.05 : 0.4);
}

TEST(GpuSpreader, BucketsTakePointsThatAreFewerThanTheSteps) {
  NUFFT_REQUIRE_GPU();
  const Hardware hardware = open_device({.backend = Backend::gpu})->hardware();
  const GridPlan plan = plan_for({256, 250, 252}, 7);
  const std::int64_t count = 1801 * std::int64_t{hardware.multiprocessors};
  const GpuPolicy policy = choose_gpu_policy(plan, {.points = count}, hardware);
  if (policy.ranges.steps <= count) GTEST_SKIP() << "this card has no buckets for so few points";
  ASSERT_TRUE(policy.scatters_to_buckets);
  const std::vector<float> points = random_reals<float>(3 * count, 1, -4, 4);
  const auto expected = grid_both_ways(*open_device({.backend = Backend::cpu}), plan, points, 1);
  const auto gpu = open_device({.backend = Backend::gpu});
  // A plan learns from its first points that they are scattered.
  Transform<float> transform(*gpu, {.modes = Shape(3, 2)}, plan);
  for (int turn = 0; turn < 2; ++turn)
    transform.set_points(Points::interleaved(points.data(), count, 3));
  const Buffer<std::complex<float>> grid(*gpu, random_complex<float>(plan.cell_count(), 4));
  const Buffer<std::complex<float>> values(*gpu, count);
  transform.interpolate(grid.data(), values.data(), 1);
  EXPECT_LE(relative_error(values.download(), expected.values),
            8 * std::numeric_limits<float>::epsilon());
}

/// Each block then has one page of the points, which is full or not, or a few pages.
TEST_P(GpuBuckets, TakeSetsThatFitTheCache) {
  NUFFT_REQUIRE_GPU();
  const Hardware hardware = open_device({.backend = Backend::gpu})->hardware();
  const GridPlan plan = plan_for(GetParam(), 3);
  for (const std::int64_t count :
       {4097 * hardware.multiprocessors + 5, 6144 * hardware.multiprocessors,
        8193 * hardware.multiprocessors}) {
    const GpuPolicy policy = choose_gpu_policy(plan, {.points = count}, hardware);
    if (policy.ranges.steps == 0) GTEST_SKIP() << "this card has no buckets for so few points";
    ASSERT_TRUE(policy.order_matters && policy.scatters_to_buckets);
    expect_like_cpu<float>(plan, count, 1, 4);
    expect_like_cpu<double>(plan.dimensions == 3 && count % 2 == 0 ? packed<double>(plan) : plan,
                            count, 1, 2);
  }
}

/// Every spot fits a bucket, but has more points than a sum may take at this tolerance.
TEST(GpuSpreader, BucketsFindCrowdsInRandomOrder) {
  NUFFT_REQUIRE_GPU();
  constexpr std::int64_t spots = 23;
  constexpr std::int64_t repeats = 40000;
  for (const Shape& modes : {Shape{30000}, Shape{200, 90}, Shape{60, 20, 24}}) {
    const Options options{
        .modes = modes, .tolerance = 1e-6, .oversampling = 2, .compute = {.backend = Backend::gpu}};
    std::vector<double> places = random_reals<double>(spots * std::ssize(modes), 1, -3, 3);
    for (std::int64_t spot = 0; spot < spots; ++spot)
      places[spot * modes.size()] = 0.27 * static_cast<double>(spot) - 3;
    places = rounded_to_single(places);
    std::vector<double> points;
    for (std::int64_t turn = 0; turn < repeats; ++turn)
      points.insert(points.end(), places.begin(), places.end());
    AnyPlan plan(options, false);
    plan.set_points(points);
    EXPECT_LE(
        relative_error(plan.type1(Exact(spots * repeats, 0.7F), 1),
                       reference_type1(options, places, Exact(spots, 0.7F * double{repeats}))),
        options.tolerance)
        << format_shape(modes);
  }
}

TEST(GpuSpreader, EverySortRulesOutAStackOnlyWhereNoAxisHasPartitions) {
  NUFFT_REQUIRE_GPU();
  const GridPlan plan = plan_for({40, 60, 50}, 3);
  for (const auto& [count, deterministic] :
       {std::pair{20000, false}, {2000000, false}, {20000, true}}) {
    const auto gpu = open_device({.backend = Backend::gpu, .deterministic = deterministic});
    const auto spreader = make_spreader<float>(*gpu, plan, fit_windows<float>(plan));
    for (const int axis : {3, 0, 1, 2, 3}) {
      std::vector<float> points = random_reals<float>(3 * std::int64_t{count}, 1);
      for (std::size_t index = axis; axis < 3 && index < points.size(); index += 3) {
        const double pitch = 2 * std::numbers::pi / static_cast<double>(plan.axes[axis].modes);
        points[index] = static_cast<float>(std::rint(points[index] / pitch) * pitch);
      }
      const Buffer<float> on_gpu(*gpu, points);
      ASSERT_TRUE(spreader->set_points(Points::interleaved(on_gpu.data(), count, 3)));
      EXPECT_EQ(spreader->rules_out_stack(), axis == 3) << count << " points, axis " << axis;
    }
  }
}

TEST(GpuSpreader, GivesWayToTheRadixSortWhereThereWouldBeTooManyBuckets) {
  NUFFT_REQUIRE_GPU();
  const auto gpu = open_device({.backend = Backend::gpu});
  const GridPlan plan = plan_for({15052800}, 3);
  const auto policy_for = [&](std::int64_t count) {
    return choose_gpu_policy(plan, {.is_double = true, .points = count}, gpu->hardware());
  };
  const Ranges ranges = policy_for(1 << 24).ranges;
  if (ranges.steps == 0) GTEST_SKIP() << "this card has no bucket sort";
  // Each range fills over half of a bucket, so no two of them share one.
  const std::int64_t count = std::int64_t{ranges.count()} * ranges.bucket_points * 53 / 100;
  ASSERT_GT(ranges.count(), max_buckets);
  ASSERT_TRUE(policy_for(count).scatters_to_buckets);
  const std::vector<double> points =
      random_reals<double>(count, 1, -std::numbers::pi, std::numbers::pi);
  const auto expected = grid_both_ways(*open_device({.backend = Backend::cpu}), plan, points, 1);
  const auto actual = grid_both_ways(*gpu, plan, points, 1);
  EXPECT_LE(relative_error(actual.grids, expected.grids), 1e-14);
  EXPECT_LE(relative_error(actual.values, expected.values), 1e-14);
}

/// Sets the points anew, spreads the values and interpolates them again.
template <typename Real>
std::vector<std::complex<Real>> there_and_back(Device& device, Transform<Real>& transform,
                                               const std::vector<Real>& points,
                                               std::span<const std::complex<Real>> values,
                                               int sets = 1) {
  const std::int64_t count = std::ssize(values) / sets;
  transform.set_points(Points::interleaved(points.data(), count,
                                           static_cast<int>(points.size() / values.size()), sets));
  const Buffer<std::complex<Real>> at_points(device, values);
  const Buffer<std::complex<Real>> grids(device, sets * transform.design().grid.cell_count());
  transform.spread(at_points.data(), grids.data(), 1);
  transform.interpolate(grids.data(), at_points.data(), 1);
  return at_points.download();
}

/// A plan expects the order of its last points, and must notice another.
template <typename Real>
void expect_each_order_in_turn(double bound) {
  using Complex = std::complex<Real>;
  const auto gpu = open_device({.backend = Backend::gpu});
  const auto cpu = open_device({.backend = Backend::cpu});
  const std::int64_t count = gpu->hardware().cache_bytes / sizeof(Complex) + 12345;
  const std::vector<Complex> values = random_complex<Real>(2 * count, 1);
  const GridPlan volume = plan_for({136, 150, 140}, 3);
  for (const auto& [given, sets] :
       {std::pair{plan_for({1500, 1402}, 3), 1}, {volume, 2}, {packed<Real>(volume), 1}}) {
    GridPlan plan = given;
    plan.predicted_error = sizeof(Real) == 4 ? room_for_halves : 0;
    const std::vector<Real> scattered = random_reals<Real>(sets * count * plan.dimensions, 2);
    const std::vector<Real> trajectory = sine_trajectory<Real>(sets * count, plan.dimensions);
    const auto own = std::span(values).first(sets * count);
    const Options options{.modes = Shape(plan.dimensions, 2)};
    Transform<Real> on_cpu(*cpu, options, plan);
    Transform<Real> on_gpu(*gpu, options, plan);
    const std::array expected{there_and_back<Real>(*cpu, on_cpu, trajectory, own, sets),
                              there_and_back<Real>(*cpu, on_cpu, scattered, own, sets)};
    for (const int turn : {0, 0, 1, 1, 0}) {
      EXPECT_LE(relative_error(there_and_back<Real>(*gpu, on_gpu,
                                                    turn == 0 ? trajectory : scattered, own, sets),
                               expected[turn]),
                bound)
          << plan.dimensions << "D, " << sets << " sets, order " << turn;
    }
    for (const Real fault : {NAN, -NAN, -INFINITY, 1e30F}) {
      std::vector<Real> faulty = scattered;
      std::fill_n(faulty.begin() + faulty.size() / 3, plan.dimensions, fault);
      there_and_back<Real>(*gpu, on_gpu, scattered, own, sets);
      EXPECT_THROW(there_and_back<Real>(*gpu, on_gpu, faulty, own, sets), InputError);
    }
  }
}

TEST(GpuSpreader, SortsLongTrajectoriesAndScatteredPointsInTurn) {
  NUFFT_REQUIRE_GPU();
  expect_each_order_in_turn<double>(1e-14);
  expect_each_order_in_turn<float>(1e-6);
}

/// The walk takes steps of a few cells. Its keys seldom repeat, but it needs no pages. The crowd
/// then fits no bucket.
TEST(GpuSpreader, TakesBucketsInPlaceOfCountingWhereKeysSeldomRepeat) {
  NUFFT_REQUIRE_GPU();
  using Complex = std::complex<float>;
  const auto gpu = open_device({.backend = Backend::gpu});
  const auto cpu = open_device({.backend = Backend::cpu});
  const std::int64_t count = std::int64_t{16001} * gpu->hardware().multiprocessors;
  const std::vector<Complex> values = random_complex<float>(count, 1);
  for (const GridPlan& plan : {plan_for({1 << 19}, 3), plan_for({700, 802}, 3),
                               packed<float>(plan_for({136, 90, 80}, 3))}) {
    const GpuPolicy policy = choose_gpu_policy(plan, {.points = count}, gpu->hardware());
    if (policy.scattered_sort != GpuSort::counting || policy.ranges.steps == 0)
      GTEST_SKIP() << "this card's cache or shared memory is too small";
    ASSERT_LT(policy.most_counted_runs, 0.7);
    std::vector<float> walk;
    for (std::int64_t time = 0; time < count; ++time) {
      for (int axis = 0; axis < plan.dimensions; ++axis) {
        const double step =
            plan.dimensions == 1 ? 100.1 : std::sqrt(std::array{5.0, 7.0, 11.0}[axis]);
        walk.push_back(static_cast<float>(
            2 * std::numbers::pi *
            std::fmod(step * static_cast<double>(time) / static_cast<double>(plan.axes[axis].cells),
                      1)));
      }
    }
    std::vector<float> crowd = random_reals<float>(std::ssize(walk), 2);
    for (std::size_t index = 0; index < crowd.size() / 16; ++index) crowd[index] *= 1e-5F;
    const Options options{.modes = Shape(plan.dimensions, 2)};
    Transform<float> on_cpu(*cpu, options, plan);
    Transform<float> on_gpu(*gpu, options, plan);
    for (const std::vector<float>* points : {&walk, &walk, &crowd, &walk}) {
      EXPECT_LE(relative_error(there_and_back<float>(*gpu, on_gpu, *points, values),
                               there_and_back<float>(*cpu, on_cpu, *points, values)),
                2e-6)
          << plan.dimensions;
    }
  }
}

}  // namespace
}  // namespace nufft::testing::gridding
