#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>

#include "nufft/nufft.h"

namespace {

using Complex = std::complex<double>;
using PlanOwner = std::unique_ptr<nufft_plan, void (*)(nufft_plan*)>;

constexpr std::array<double, 2> first_axis{0.3, -1.1};
constexpr std::array<double, 2> second_axis{2.0, 0.7};

nufft_options options_for_3_by_4() {
  nufft_options options;
  EXPECT_EQ(nufft_default_options(&options, sizeof options), NUFFT_OK);
  options.dimensions = 2;
  options.modes[0] = 3;
  options.modes[1] = 4;
  options.tolerance = 1e-10;
  options.oversampling = 2;
  options.backend = NUFFT_CPU;
  return options;
}

PlanOwner plan_with_points(const nufft_options& options, std::int64_t count, std::int64_t sets) {
  nufft_plan* plan = nullptr;
  EXPECT_EQ(nufft_create(&options, &plan), NUFFT_OK) << nufft_last_error();
  EXPECT_EQ(nufft_set_axes(plan, first_axis.data(), second_axis.data(), nullptr, NUFFT_DOUBLE,
                           count, sets),
            NUFFT_OK);
  return {plan, nufft_destroy};
}

Complex phasor(int point, int mode) {
  const int row = mode / 4 - 1;
  return std::polar(1.0, row * first_axis[point] + (mode % 4 - 2) * second_axis[point]);
}

void expect_failure(nufft_status status, nufft_status expected, const std::string& named) {
  EXPECT_EQ(status, expected);
  EXPECT_NE(std::string(nufft_last_error()).find(named), std::string::npos) << nufft_last_error();
}

TEST(CInterface, SetsAndWeightsInSinglePrecision) {
  nufft_options options = options_for_3_by_4();
  options.precision = NUFFT_SINGLE;
  options.tolerance = 1e-5;
  const PlanOwner plan = plan_with_points(options, 1, 2);
  const std::array<float, 2> weights{2, 3};
  const std::array<std::complex<float>, 2> values{1, 1};
  std::array<std::complex<float>, 24> modes{};
  ASSERT_EQ(nufft_set_weights(plan.get(), weights.data()), NUFFT_OK);
  ASSERT_EQ(nufft_type1(plan.get(), values.data(), modes.data(), 1), NUFFT_OK);
  double squared_error = 0;
  for (int index = 0; index < 24; ++index) {
    const int set = index / 12;
    squared_error +=
        std::norm(Complex(modes[index]) - double{weights[set]} * phasor(set, index % 12));
  }
  EXPECT_LE(std::sqrt(squared_error / (12 * (4 + 9))), options.tolerance);
}

TEST(CInterface, Type2IsTheAdjointAndRunsInTheCallersWorkspace) {
  nufft_options options = options_for_3_by_4();
  options.external_workspace = 1;
  options.strict = 1;
  const PlanOwner plan = plan_with_points(options, 2, 1);
  std::array<Complex, 12> modes{};
  std::array<Complex, 2> values{};
  modes[11] = 1;
  expect_failure(nufft_type2(plan.get(), modes.data(), values.data(), 1), NUFFT_INPUT_ERROR,
                 "workspace");

  std::int64_t bytes = 0;
  ASSERT_EQ(nufft_workspace_bytes(plan.get(), &bytes), NUFFT_OK);
  const std::unique_ptr<void, void (*)(void*)> workspace(
      std::aligned_alloc(256, (bytes + 255) / 256 * 256), std::free);
  ASSERT_EQ(nufft_set_workspace(plan.get(), workspace.get(), bytes), NUFFT_OK);
  ASSERT_EQ(nufft_type2(plan.get(), modes.data(), values.data(), 1), NUFFT_OK);
  const double error = std::hypot(std::abs(values[0] - std::conj(phasor(0, 11))),
                                  std::abs(values[1] - std::conj(phasor(1, 11))));
  EXPECT_LE(error / std::sqrt(2), options.tolerance);
}

TEST(CInterface, Type3) {
  const nufft_options options = options_for_3_by_4();
  const std::array<Complex, 1> value{2};
  Complex result;
  ASSERT_EQ(nufft_type3(&options, first_axis.data(), 1, second_axis.data(), 1, NUFFT_DOUBLE,
                        value.data(), &result),
            NUFFT_OK)
      << nufft_last_error();
  EXPECT_LE(std::abs(result - std::polar(2.0, 0.3 * 2.0 - 1.1 * 0.7)), 2 * options.tolerance);
}

TEST(CInterface, FaultyOptionsGiveAStatusAndAMessage) {
  const auto create = [](const std::function<void(nufft_options&)>& change) {
    nufft_options options = options_for_3_by_4();
    change(options);
    nufft_plan* plan = nullptr;
    const nufft_status status = nufft_create(&options, &plan);
    EXPECT_EQ(plan, nullptr);
    return status;
  };
  expect_failure(create([](auto& options) { options = {}; }), NUFFT_INPUT_ERROR,
                 "nufft_default_options");
  expect_failure(create([](auto& options) { options.dimensions = 4; }), NUFFT_INPUT_ERROR,
                 "dimensions");
  expect_failure(create([](auto& options) { options.units = 7; }), NUFFT_INPUT_ERROR, "units");
  expect_failure(create([](auto& options) { options.precision = NUFFT_SINGLE; }), NUFFT_INPUT_ERROR,
                 "tolerance");
  expect_failure(create([](auto& options) { options.modes[0] = INT64_MAX; }), NUFFT_RESOURCE_ERROR,
                 "modes");
  expect_failure(create([](auto& options) {
                   options.backend = NUFFT_GPU;
                   options.device = 99;
                 }),
                 NUFFT_DEVICE_ERROR, "GPU");
}

TEST(CInterface, FaultyArraysGiveAStatusAndAMessage) {
  const PlanOwner plan = plan_with_points(options_for_3_by_4(), 2, 1);
  std::array<Complex, 12> numbers{};
  expect_failure(nufft_type1(nullptr, numbers.data(), numbers.data(), 1), NUFFT_INPUT_ERROR,
                 "plan");
  expect_failure(nufft_type1(plan.get(), nullptr, numbers.data(), 1), NUFFT_INPUT_ERROR, "values");
  expect_failure(nufft_type1(plan.get(), numbers.data(), numbers.data(), -1), NUFFT_INPUT_ERROR,
                 "negative");
  const std::array<float, 2> point{0, NAN};
  expect_failure(nufft_set_points(plan.get(), point.data(), NUFFT_SINGLE, 1, 1), NUFFT_INPUT_ERROR,
                 "finite");
  expect_failure(nufft_type2(plan.get(), numbers.data(), numbers.data(), 1), NUFFT_INPUT_ERROR,
                 "no points");
}

}  // namespace
