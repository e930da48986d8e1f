// What backprojection refuses, skips or warns of.

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <string>

#include "fields/sar/geometries.hpp"
#include "support/backends.hpp"

namespace nufft::testing {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

void expect_refusal(const Scenario& scenario, const BackprojectionOptions& options,
                    const std::string& words) {
  const std::string message = refusal([&] { static_cast<void>(scenario.image<double>(options)); });
  EXPECT_NE(message.find(words), std::string::npos) << message;
}

NUFFT_BACKEND_SUITE(BackprojectionRefusal);

TEST_P(BackprojectionRefusal, WhatIsNotFiniteIsRefusedByIndexOrSkipped) {
  Scenario clean({});
  std::fill_n(clean.values.begin() + 13 * 48, 48, 0);
  Scenario scenario = clean;
  scenario.positions[3 * 13 + 1] = nan;
  scenario.values[13 * 48] = std::numeric_limits<float>::quiet_NaN();
  const BackprojectionOptions skipping{.skip_invalid = true, .compute = compute()};
  expect_refusal(scenario, {.compute = compute()}, "positions holds nan for pulse 13");
  Exact exact = clean.exact();
  EXPECT_LE(relative_error(scenario.image<float>(skipping), exact), 1e-5);

  scenario.heights.assign(70 * 37, 0);
  scenario.heights[75] = nan;
  scenario.heights[76] = -3.4e38;
  exact[75] = exact[76] = 0;
  std::fill(scenario.heights.begin() + 70 * 30, scenario.heights.end(), nan);
  std::fill(exact.begin() + 70 * 30, exact.end(), 0);
  expect_refusal(scenario, {.compute = compute()}, "heights holds nan at [1, 5]");
  EXPECT_LE(relative_error(scenario.image<float>(skipping), exact), 1e-5);
  EXPECT_LE(relative_error(scenario.exact(skipping), exact), 1e-14);
  const auto info = Backprojector<float>(scenario.aperture(), scenario.scene(), skipping).info();
  EXPECT_EQ(info.skipped_pulses, 1);
  EXPECT_EQ(info.skipped_pixels, 2 + 70 * 7);
}

TEST_P(BackprojectionRefusal, RefusesWithTheBestToleranceWhichIsThenKept) {
  const Scenario scenario({.pixel = 30});
  const Exact exact = scenario.exact();
  for (BackprojectionOptions options : {BackprojectionOptions{.tolerance = 1e-12},
                                        {.tolerance = 1e-9, .width = 3},
                                        {.tolerance = 1e-11, .oversampling = 1.1}}) {
    options.compute = compute();
    const std::string message =
        refusal([&] { static_cast<void>(scenario.image<double>(options)); });
    const std::string lead = "the best that can is ";
    ASSERT_NE(message.find(lead), std::string::npos) << message;
    options.tolerance = std::stod(message.substr(message.find(lead) + lead.size()));
    EXPECT_LE(relative_error(scenario.image<double>(options), exact), options.tolerance);
  }
  EXPECT_THROW(static_cast<void>(scenario.image<float>({.tolerance = 1e-6})), InputError);
}

TEST(BackprojectionInput, IsRefusedWithItsName) {
  const auto expect = [](const std::function<void(Scenario&)>& change, const std::string& words) {
    expect_refusal(changed({}, change), {}, words);
  };
  expect([](Scenario& it) { it.frequencies[3] = nan; }, "frequencies holds nan at index 3");
  expect([](Scenario& it) { it.frequencies.clear(); }, "frequencies is empty");
  expect([](Scenario& it) { it.positions.pop_back(); }, "positions has 59 numbers");
  expect([](Scenario& it) { it.reference_range.pop_back(); }, "reference_range has 19 numbers");
  expect([](Scenario& it) { it.reference_range[2] = nan; },
         "reference_range holds nan for pulse 2");
  expect([](Scenario& it) { it.heights = {1}; }, "heights has 1 numbers");
  expect([](Scenario& it) { it.pixels = {0, 0, 0, 1, nan, 1}; }, "for pixel 1");
  expect([](Scenario& it) { it.x.step = 0; }, "x.step is 0");
  expect([](Scenario& it) { it.y.start = nan; }, "y starts at nan");
  expect_refusal(Scenario({.pixel = 1e6}), {.interpolation = Interpolation::linear}, "range cells");
  expect_refusal(Scenario({}), {.sign = 0}, "sign is 0");
  expect_refusal(Scenario({}), {.interpolation = Interpolation::linear, .width = 4}, "width");
  expect_refusal(Scenario({}), {.oversampling = 0.5}, "oversampling is 0.5");
}

TEST(BackprojectionInput, IsAmbiguousOnlyBeyondTheUnambiguousRange) {
  // 48 steps over 600 MHz repeat every 12 m.
  const auto is_ambiguous = [](double range, bool has_reference, double x) {
    Scenario scenario({.range = range, .elevation = 0, .azimuth = 0});
    if (!has_reference) scenario.reference_range.clear();
    scenario.pixels = {0, 0, 0, x, 0, 0};
    const auto info = Backprojector<float>(scenario.aperture(), scenario.scene()).info();
    EXPECT_NEAR(info.unambiguous_range, 11.99, 0.01);
    return info.ambiguous;
  };
  EXPECT_FALSE(is_ambiguous(1e4, true, 5.9));
  EXPECT_TRUE(is_ambiguous(1e4, true, 6.1));
  EXPECT_TRUE(is_ambiguous(1e4, true, -6.1));
  EXPECT_FALSE(is_ambiguous(5, false, -6.9));
  EXPECT_TRUE(is_ambiguous(5, false, -7.1));
}

}  // namespace
}  // namespace nufft::testing
