#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "fields/sar/library/factorised/merge_plan.hpp"
#include "fields/sar/scenario.hpp"
#include "support/backends.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(Factorised);

constexpr Scenario::Settings spotlight{
    .pulses = 400, .tones = 40, .pixel = 0.2, .columns = 270, .rows = 150};

/// Against the direct method in double, which other tests hold to the exact sum. Returns the pulses
/// that were merged.
template <typename Real>
std::int64_t expect_tolerance(Scenario scenario, BackprojectionOptions options,
                              const Exact& reference) {
  scenario.method = BackprojectionMethod::factorised;
  auto backprojector = scenario.backprojector<Real>(options);
  std::vector<std::complex<Real>> image(scenario.pixel_count(), Real{7});
  backprojector.form_image(
      std::vector<std::complex<Real>>(scenario.values.begin(), scenario.values.end()), image);
  EXPECT_LE(relative_error(image, reference), options.tolerance);
  if (options.compute.memory_limit > 0) {
    EXPECT_LE(backprojector.info().memory_bytes, options.compute.memory_limit);
  }
  return backprojector.factorised_pulses();
}

std::int64_t expect_tolerance(const Scenario& scenario, const BackprojectionOptions& options) {
  BackprojectionOptions tight = options;
  tight.tolerance = 1e-6;
  tight.compute.memory_limit = 0;
  return expect_tolerance<float>(scenario, options, scenario.image<double>(tight));
}

TEST_P(Factorised, KeepsEveryTolerance) {
  const Scenario scenario(spotlight);
  const Exact reference = scenario.image<double>({.tolerance = 1e-10, .compute = compute()});
  for (const double tolerance : {1e-1, 1e-2, 1e-3, 1e-4}) {
    EXPECT_EQ(expect_tolerance<float>(scenario, {.tolerance = tolerance, .compute = compute()},
                                      reference),
              400);
  }
  expect_tolerance<float>(scenario, {.tolerance = 1e-5, .compute = compute()}, reference);
  EXPECT_EQ(
      expect_tolerance<double>(scenario, {.tolerance = 1e-8, .compute = compute()}, reference),
      400);
}

TEST_P(Factorised, KeepsTheToleranceForOneSampleAtACornerOfBandAndAperture) {
  for (const int sample : {39, 399 * 40}) {
    Scenario scenario(spotlight);
    std::ranges::fill(scenario.values, 0);
    scenario.values[sample] = 1;
    EXPECT_EQ(expect_tolerance(scenario, {.tolerance = 1e-3, .compute = compute()}), 400);
  }
}

TEST_P(Factorised, TakesSeveralLevelsOverALargeImage) {
  Scenario scenario(
      {.range = 5e4, .pulses = 1500, .tones = 8, .pixel = 0.2, .columns = 1100, .rows = 900});
  scenario.method = BackprojectionMethod::factorised;
  const auto image = scenario.image<float>({.tolerance = 1e-3, .compute = compute()});
  Exact actual, expected;
  for (std::size_t pixel = 0; pixel < image.size(); pixel += 9901) {
    actual.emplace_back(image[pixel]);
    expected.push_back(scenario.definition(static_cast<std::int64_t>(pixel)));
  }
  EXPECT_LE(relative_error(actual, expected), 1e-3);
}

TEST_P(Factorised, MergesOverTerrainFromOrbitWithAReceiverAndChangingFrequencies) {
  Scenario::Settings settings = spotlight;
  settings.range = 770e3;
  settings.centre = {4.1e6 + 0.3, 3.3e5 + 0.7, 4.85e6 + 0.1};
  Scenario scenario(settings);
  settings.azimuth += 0.2;
  scenario.receiver_positions = Scenario(settings).positions;
  scenario.add_hills();
  scenario.list_grid();
  scenario.vary_frequencies();
  std::fill_n(scenario.pixels.begin(), 3 * 270 * 70, std::numeric_limits<double>::quiet_NaN());
  for (const int pulse : {0, 17, 18, 399})
    scenario.positions[3 * pulse] = std::numeric_limits<double>::quiet_NaN();
  EXPECT_EQ(expect_tolerance(scenario, {.tolerance = 1e-3,
                                        .sign = -1,
                                        .taper = {Taper::taylor, Taper::hann},
                                        .skip_invalid = true,
                                        .compute = compute()}),
            400);
}

TEST_P(Factorised, FollowsACircleAndAWobble) {
  Scenario circle({.arc = 6.2,
                   .pulses = 600,
                   .carrier = 3e8,
                   .bandwidth = 2e8,
                   .tones = 16,
                   .pixel = 0.2,
                   .columns = 130,
                   .rows = 130});
  EXPECT_GT(expect_tolerance(circle, {.tolerance = 1e-3, .compute = compute()}), 300);
  Scenario wobble(spotlight);
  for (int pulse = 0; pulse < 400; ++pulse)
    wobble.positions[3 * pulse + 2] += 0.5 * std::sin(pulse / 30.0);
  EXPECT_GT(expect_tolerance(wobble, {.tolerance = 1e-3, .compute = compute()}), 300);
}

TEST_P(Factorised, LeavesARoughPathToTheDirectMethod) {
  Scenario scenario(spotlight);
  const auto jitter = random_reals<double>(1200, 1, -0.05, 0.05);
  for (int index = 0; index < 1200; ++index) scenario.positions[index] += jitter[index];
  EXPECT_EQ(expect_tolerance(scenario, {.tolerance = 1e-3, .compute = compute()}), 0);
}

TEST_P(Factorised, MergesOnlyThePulsesThatEveryPixelSums) {
  Scenario scenario(spotlight);
  for (int pixel = 0; pixel < 270 * 150; ++pixel)
    scenario.dwell.insert(scenario.dwell.end(), {pixel % 270 / 9, 350 + pixel / 270});
  EXPECT_EQ(expect_tolerance(scenario, {.tolerance = 1e-3, .compute = compute()}), 350 - 29);
}

TEST_P(Factorised, StaysWithinTheMemoryLimit) {
  BackprojectionOptions options{.tolerance = 1e-3, .compute = compute()};
  options.compute.memory_limit = options.compute.backend == Backend::gpu ? 30'000'000 : 5'000'000;
  EXPECT_GT(expect_tolerance(Scenario(spotlight), options), 0);
}

TEST(TrackWindow, InterpolatesEveryToneOfItsBandWithinItsError) {
  for (const double error : {1e-2, 1e-4, 1e-7, 1e-10}) {
    const sar::TrackWindow window = sar::TrackWindow::within(error);
    double worst = 0;
    for (int tone = 0; tone <= 200; ++tone) {
      for (const double place : {0.1, 0.3, 0.5}) {
        std::complex<double> sum = -1;
        for (int pulse = -window.width; pulse <= window.width; ++pulse) {
          const double angle = std::numbers::pi / sar::TrackWindow::oversampling * tone / 200;
          sum += window(place - pulse) * std::polar(1.0, angle * (pulse - place));
        }
        worst = std::max(worst, std::abs(sum));
      }
    }
    EXPECT_LE(worst, error);
  }
}

}  // namespace
}  // namespace nufft::testing
