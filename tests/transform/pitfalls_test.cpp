// Inputs that have broken other NUFFT codes.

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <algorithm>

#include "backend/device.hpp"
#include "core/sizes.hpp"
#include "support/backends.hpp"
#include "support/transforms.hpp"

namespace nufft::testing {
namespace {

using std::numbers::pi;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
NUFFT_BACKEND_SUITE(Pitfall);

template <typename Real>
std::vector<double> period_ends() {
  std::vector<double> points;
  for (const double end : {-pi, pi, 0.0, 2 * pi}) {
    const auto exact = static_cast<Real>(end);
    points.insert(points.end(),
                  {exact, std::nextafter(exact, Real{-10}), std::nextafter(exact, Real{10})});
  }
  return points;
}

/// The grid keeps what earlier points left in it, and only their footprint is written anew.
TEST_P(Pitfall, PointsThatMoveAboutALongAxisLeaveNothingBehind) {
  const Options options{
      .modes = {30001}, .tolerance = 1e-9, .oversampling = 2, .batch = 2, .compute = compute()};
  const Exact values = random_input(2 * 40, 1);
  const Exact coefficients = random_input(2 * 30001, 2);
  AnyPlan plan(options, true);
  for (const auto& [first, last] :
       {std::pair{-pi, pi}, {0.01, 1.2}, {-0.7, 0.5}, {2.0, 3.9}, {-1.0, -1e-4}, {0.1, 5.7}}) {
    const std::vector<double> points = random_reals<double>(40, 3, first, last);
    plan.set_points(points);
    EXPECT_LE(relative_error(plan.type1(values, 2), reference_type1(options, points, values)),
              options.tolerance)
        << first;
    EXPECT_LE(
        relative_error(plan.type2(coefficients, 2), reference_type2(options, points, coefficients)),
        options.tolerance)
        << first;
  }
}

TEST_P(Pitfall, PointsAtTheEndsOfThePeriod) {
  for (const std::int64_t modes : {300, 400}) {
    for (const double oversampling : {2.0, 1.5}) {
      const Options options{.modes = {modes}, .oversampling = oversampling, .compute = compute()};
      expect_correct(options, false, period_ends<float>());
      expect_correct(options, true, period_ends<double>());
    }
  }
}

TEST_P(Pitfall, CoordinatesFoldByTheDeclaredPeriod) {
  std::vector<double> whole_numbers(700);
  for (std::size_t index = 0; index < whole_numbers.size(); ++index)
    whole_numbers[index] = static_cast<double>(index);
  for (const bool is_double : {false, true}) {
    const Options options{
        .modes = {500}, .tolerance = is_double ? 1e-10 : 1e-4, .compute = compute()};
    expect_correct_every_way(options, is_double, whole_numbers);
    expect_correct_every_way(options, is_double, random_reals<double>(300, 1, -0.4, 0.4));
  }
}

TEST_P(Pitfall, UnusableCoordinateIsNamed) {
  for (const Shape& modes : {Shape{20, 30}, Shape{20, 1}}) {
    for (const double oversampling : {0.0, 2.0}) {
      AnyPlan plan({.modes = modes, .oversampling = oversampling, .compute = compute()}, false);
      for (const double bad : {double{NAN}, -double{INFINITY}, 1e300}) {
        std::vector<double> points = random_reals<double>(200, 1);
        points[2 * 37 + 1] = bad;
        EXPECT_THAT([&] { plan.set_points(points); },
                    ThrowsMessage<InputError>(HasSubstr("points: coordinate 1 of point 37")));
        EXPECT_THROW(plan.type1(random_input(100, 2)), InputError);
      }
    }
  }
}

TEST_P(Pitfall, PointsOnTheCartesianGrid) {
  std::vector<double> points;
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 4; ++column)
      points.insert(points.end(), {row * pi / 2, column * pi / 2});
  }
  expect_correct_every_way({.modes = {4, 4}, .tolerance = 1e-12, .compute = compute()}, true,
                           points);
}

TEST_P(Pitfall, WindowWiderThanTheModes) {
  for (std::int64_t modes = 2; modes <= 12; ++modes) {
    expect_correct_every_way({.modes = {modes}, .tolerance = 1e-12, .compute = compute()}, true,
                             random_reals<double>(50, modes));
  }
}

TEST_P(Pitfall, AxesOfOneModeOddAndMixedShapes) {
  for (const Shape& modes : {Shape{1}, Shape{4, 1}, Shape{1, 4}, Shape{1, 1, 8}, Shape{1, 1, 1},
                             Shape{5}, Shape{7, 8}, Shape{3, 4, 5}}) {
    for (const ModeOrder order : {ModeOrder::centered, ModeOrder::fft}) {
      expect_correct_every_way(
          {.modes = modes, .tolerance = 1e-9, .mode_order = order, .compute = compute()}, true,
          random_reals<double>(60, 3));
    }
  }
}

TEST_P(Pitfall, ModesRunFromMinusHalf) {
  for (const std::int64_t modes : {4, 5}) {
    AnyPlan plan({.modes = {modes}, .oversampling = 2, .compute = compute()}, false);
    plan.set_points({0.25});
    const Exact result = plan.type1({1});
    for (int index = 0; index < modes; ++index)
      EXPECT_NEAR(std::arg(result[index]), 0.25 * (index - 2), 1e-4);
  }
}

TEST_P(Pitfall, HugeSizesAreRefusedBeforeAllocating) {
  const std::vector<double> points = random_reals<double>(3000, 1);
  Compute limited = compute();
  limited.memory_limit = std::int64_t{1} << 30;
  AnyPlan plan({.modes = {656, 656, 656}, .oversampling = 2, .compute = limited}, false);
  EXPECT_THAT(
      [&] { plan.set_points(points); },
      ThrowsMessage<ResourceError>(AllOf(HasSubstr("bytes"), HasSubstr("1.0 GiB is available"))));
  EXPECT_EQ(plan.held_bytes(), 0);
  constexpr std::int64_t wide = std::int64_t{1} << 30;
  EXPECT_THROW(Plan<float>({.modes = {wide, wide, wide}, .compute = compute()}), ResourceError);
  EXPECT_THROW(Plan<float>({.modes = {wide, wide}, .expected_points = 5, .compute = compute()}),
               ResourceError);
}

/// One mode at a time, so that the reference costs nothing at any N.
template <typename Real>
void expect_exact_phases(std::int64_t modes, double tolerance, const Compute& compute) {
  const std::vector<Real> points = random_reals<Real>(1000, 1);
  Plan<Real> plan(
      {.modes = {modes}, .tolerance = tolerance, .oversampling = 2, .compute = compute});
  plan.set_points(Points::interleaved(points.data(), 1000, 1));
  std::vector<std::complex<Real>> coefficients(modes);
  std::vector<std::complex<Real>> values(1000);
  // A power of two, so that its product with a coordinate is exact.
  const auto mode = static_cast<std::int64_t>(std::exp2(std::floor(std::log2(modes * 0.4))));
  coefficients[modes / 2 + mode] = 1;
  plan.type2(coefficients, values);
  Exact expected;
  for (const Real x : points)
    expected.emplace_back(std::polar(1.0L, -static_cast<long double>(mode) * x));
  EXPECT_LE(relative_error(values, expected), tolerance);
  plan.type1(values, coefficients);
  EXPECT_NEAR(coefficients[modes / 2 + mode].real() / 1000, 1, tolerance);
}

TEST_P(Pitfall, LongAxesKeepTheTolerance) {
  expect_exact_phases<float>(1000000, 1e-5, compute());
  expect_exact_phases<double>(1000000, 1e-13, compute());
}

TEST_P(Pitfall, LargeAxisOfAHundredMillionModes) {
  if (open_device(compute())->free_bytes() < std::int64_t{5} << 30) GTEST_SKIP() << "needs 5 GiB";
  expect_exact_phases<float>(100000000, 1e-5, compute());
}

/// Pages that are only read take no memory. The GPU has a test of its own.
TEST(CpuOffsets, LargeBatchOfMoreThanTwoToThe31Values) {
  constexpr std::size_t count = 1 << 16;
  constexpr std::size_t batch = (1 << 15) + 1;
  constexpr std::size_t bytes = batch * count * sizeof(std::complex<float>);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) GTEST_SKIP() << "needs 16 GiB of addresses";
  madvise(pages, bytes, MADV_HUGEPAGE);
  const std::span values(static_cast<std::complex<float>*>(pages), batch * count);
  values.back() = 3;
  const std::vector<float> points = random_reals<float>(count, 1);
  Plan<float> plan({.modes = {64},
                    .tolerance = 0.1,
                    .oversampling = 2,
                    .batch = batch,
                    .compute = {.backend = Backend::cpu}});
  plan.set_points(Points::interleaved(points.data(), count, 1));
  std::vector<std::complex<float>> coefficients(batch * 64);
  plan.type1(values, coefficients);
  munmap(pages, bytes);
  EXPECT_NEAR(coefficients[batch * 64 - 32].real(), 3, 0.3);
  EXPECT_EQ(coefficients[batch * 64 - 96], 0.0F);
}

TEST_P(Pitfall, ToleranceThatCannotBeMetIsRefusedWithTheBest) {
  EXPECT_THAT([] { Plan<float>({.modes = {100}, .tolerance = 1e-12, .compute = compute()}); },
              ThrowsMessage<InputError>(HasSubstr("the best that can is 1e-06")));
  EXPECT_THAT(
      [] {
        Plan<double>({.modes = {100},
                      .tolerance = 1e-9,
                      .width = 2,
                      .expected_points = 9,
                      .compute = compute()});
      },
      ThrowsMessage<InputError>(HasSubstr("width = 2; the best that can is")));
}

TEST_P(Pitfall, VeryLargeAndVerySmallValues) {
  const Options options{.modes = {128, 128, 128}, .oversampling = 1.5, .compute = compute()};
  const std::vector<double> points = random_reals<double>(30000, 1);
  AnyPlan plan(options, false);
  plan.set_points(points);
  for (const double size : {0x1p43, 0x1p-66}) {
    Exact values = random_input(10000, 2);
    for (auto& value : values) value *= size;
    const Exact result = plan.type1(values);
    // The line of modes through the centre along the last axis.
    const auto line = result.begin() + (64 * 128 + 64) * 128;
    EXPECT_LE(relative_error(Exact(line, line + 128),
                             reference_type1({.modes = {1, 1, 128}}, points, values)),
              options.tolerance);
  }
}

TEST_P(Pitfall, EachCoordinateDrivesItsOwnAxis) {
  AnyPlan plan({.modes = {6, 10, 14}, .tolerance = 1e-9, .oversampling = 2, .compute = compute()},
               true);
  plan.set_points({0.1, 0.2, 0.7});
  const Exact result = plan.type1({1});
  const std::size_t centre = (3 * 10 + 5) * 14 + 7;
  EXPECT_NEAR(std::arg(result[centre + 140]), 0.1, 1e-8);
  EXPECT_NEAR(std::arg(result[centre + 14]), 0.2, 1e-8);
  EXPECT_NEAR(std::arg(result[centre + 1]), 0.7, 1e-8);
}

TEST_P(Pitfall, UnitValueAtZeroGivesOnes) {
  for (const Shape& modes : {Shape{1000}, Shape{40, 30}, Shape{16, 12, 10}}) {
    for (int step = 0; step < 26; ++step) {
      const double tolerance = 0.1 / std::pow(3, step);
      for (const std::int64_t expected_points : {1 << 12, 1 << 24}) {
        const Options options{.modes = modes,
                              .tolerance = tolerance,
                              .expected_points = expected_points,
                              .compute = compute()};
        AnyPlan plan(options, tolerance < 1e-6);
        plan.set_points(std::vector<double>(modes.size(), 0));
        EXPECT_LE(relative_error(plan.type1({1}), Exact(mode_count(options), 1)), tolerance)
            << describe(options, plan.info());
      }
    }
  }
}

TEST_P(Pitfall, WideWindowsAndDenseLines) {
  for (const double tolerance : {1e-4, 1e-7, 1e-10, 1e-13}) {
    expect_correct(
        {.modes = {16, 16, 16}, .tolerance = tolerance, .oversampling = 2, .compute = compute()},
        true, random_reals<double>(600, 1));
  }
  const std::vector<double> points = random_reals<double>(1 << 17, 2);
  const Exact values = random_input(1 << 17, 3);
  AnyPlan plan({.modes = {1 << 14}, .tolerance = 1e-12, .compute = compute()}, true);
  plan.set_points(points);
  const Exact result = plan.type1(values);
  const auto middle = result.begin() + (1 << 13);
  EXPECT_LE(relative_error(Exact(middle - 8, middle + 8),
                           reference_type1({.modes = {16}}, points, values)),
            1e-12);
}

TEST_P(Pitfall, NoPoints) {
  for (const double oversampling : {0.0, 2.0}) {
    Compute settings = compute();
    for (const bool deterministic : {false, true}) {
      settings.deterministic = deterministic;
      AnyPlan plan({.modes = {6, 5}, .oversampling = oversampling, .compute = settings}, false);
      plan.set_points({});
      EXPECT_EQ(plan.type1({}, 2), Exact(60, 0));
      EXPECT_TRUE(plan.type2(random_input(30, 1)).empty());
    }
  }
}

/// Equal values on one spot round the same way at every addition.
TEST_P(Pitfall, NoClusterDrownsASum) {
  for (const Shape& modes : {Shape{300}, Shape{20, 24}, Shape{8, 10, 12}}) {
    for (const double tolerance : {1e-4, 1e-5, 1e-6, 1e-13}) {
      for (const std::int64_t count : {300, 20000, 1000000}) {
        for (const bool portable : {false, true}) {
          if (portable && GetParam() != Backend::gpu) continue;
          const Options options{.modes = modes,
                                .tolerance = tolerance,
                                .expected_points = 1 << 20,
                                .compute = compute()};
          AnyPlan plan(options, tolerance < 1e-6, portable);
          plan.set_points(std::vector<double>(count * modes.size(), 0.7));
          const std::complex<double> value(0.3F, -1.1F);
          const Exact expected = reference_type1(options, std::vector<double>(modes.size(), 0.7),
                                                 {value * static_cast<double>(count)});
          EXPECT_LE(relative_error(plan.type1(Exact(count, value)), expected), tolerance)
              << count << " points, " << describe(options, plan.info());
        }
      }
    }
  }
}

TEST_P(Pitfall, NoClusterDrownsTheSumsOfABatch) {
  constexpr std::int64_t batch = 9;
  for (const double tolerance : {1e-4, 1e-5, 1e-6}) {
    for (const std::int64_t count : {3000, 20000, 600000}) {
      const Options options{.modes = {20, 24},
                            .tolerance = tolerance,
                            .batch = batch,
                            .expected_points = 1 << 20,
                            .compute = compute()};
      AnyPlan plan(options, false);
      plan.set_points(std::vector<double>(2 * count, 0.7));
      const std::complex<double> value(0.3F, -1.1F);
      const Exact expected =
          reference_type1(options, {0.7, 0.7}, Exact(batch, value * static_cast<double>(count)));
      EXPECT_LE(relative_error(plan.type1(Exact(batch * count, value), batch), expected), tolerance)
          << count << " points, " << describe(options, plan.info());
    }
  }
}

}  // namespace
}  // namespace nufft::testing
