#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <vector>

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

TEST(CInterface, APlanThatExpectsOneTypeDoesNotSpreadAlone) {
  const PlanOwner plan = plan_with_points(options_for_3_by_4(), 2, 1);
  expect_failure(nufft_expect_type(plan.get(), 3), NUFFT_INPUT_ERROR, "expected type is 3");
  ASSERT_EQ(nufft_expect_type(plan.get(), 1), NUFFT_OK);
  ASSERT_EQ(nufft_set_points(plan.get(), first_axis.data(), NUFFT_DOUBLE, 1, 1), NUFFT_OK);
  const Complex value = 1;
  std::vector<Complex> grid(10000);
  expect_failure(nufft_spread(plan.get(), &value, grid.data(), 1), NUFFT_INPUT_ERROR,
                 "expects type 1");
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

TEST(CInterface, OptionsOfTheFirstReleaseAreNeitherWrittenNorReadPastTheirEnd) {
  constexpr std::int64_t released_size = 176;
  static_assert(offsetof(nufft_options, stream) + sizeof(void*) == released_size);
  nufft_options options;
  std::memset(&options, 0xff, sizeof options);
  ASSERT_EQ(nufft_default_options(&options, released_size), NUFFT_OK);
  EXPECT_EQ(options.expected_points, -1);
  options.dimensions = 1;
  options.modes[0] = 4;
  nufft_plan* plan = nullptr;
  EXPECT_EQ(nufft_create(&options, &plan), NUFFT_OK) << nufft_last_error();
  nufft_destroy(plan);

  options.size = sizeof options;
  expect_failure(nufft_create(&options, &plan), NUFFT_INPUT_ERROR, "expected_points");
  for (const std::size_t size : {std::size_t{released_size - 8}, sizeof options + 8}) {
    expect_failure(nufft_default_options(&options, static_cast<std::int64_t>(size)),
                   NUFFT_INPUT_ERROR, "size");
  }
}

TEST(CInterface, InterpolationIsTheAdjointOfSpreading) {
  const PlanOwner plan = plan_with_points(options_for_3_by_4(), 2, 1);
  nufft_info info;
  ASSERT_EQ(nufft_get_info(plan.get(), &info, sizeof info), NUFFT_OK);
  EXPECT_EQ(info.backend, NUFFT_CPU);
  std::vector<Complex> grid(info.fine_grid[0] * info.fine_grid[1]);
  const std::array<Complex, 2> values{1, Complex(0, 2)};
  std::array<Complex, 2> back{};
  ASSERT_EQ(nufft_spread(plan.get(), values.data(), grid.data(), 1), NUFFT_OK);
  ASSERT_EQ(nufft_interpolate(plan.get(), grid.data(), back.data(), 1), NUFFT_OK);
  double energy = 0;
  for (const Complex cell : grid) energy += std::norm(cell);
  EXPECT_GT(energy, 1);
  EXPECT_NEAR((std::conj(values[0]) * back[0] + std::conj(values[1]) * back[1]).real(), energy,
              1e-12 * energy);
}

TEST(CInterface, Type3PlanAndItsAdjoint) {
  nufft_options options = options_for_3_by_4();
  options.oversampling = 0;
  nufft_type3_plan* plan = nullptr;
  ASSERT_EQ(nufft_type3_create(&options, &plan), NUFFT_OK) << nufft_last_error();
  const double weight = 3;
  const std::array<Complex, 2> values{1, 2};
  std::array<Complex, 2> results{};
  std::array<Complex, 2> back{};
  EXPECT_EQ(nufft_type3_set_points(plan, first_axis.data(), 1, second_axis.data(), 1, NUFFT_DOUBLE),
            NUFFT_OK);
  EXPECT_EQ(nufft_type3_set_weights(plan, &weight), NUFFT_OK);
  EXPECT_EQ(nufft_type3_execute(plan, values.data(), results.data(), 2), NUFFT_OK);
  EXPECT_EQ(nufft_type3_execute_adjoint(plan, results.data(), back.data(), 2), NUFFT_OK);
  nufft_type3_destroy(plan);
  EXPECT_LE(std::abs(results[1] - std::polar(6.0, 0.3 * 2.0 - 1.1 * 0.7)), 6 * options.tolerance);
  EXPECT_LE(std::abs(back[1] - 6.0), 12 * options.tolerance);
}

TEST(CInterface, InverseWithDensityWeightsAndCoilsFindsTheImage) {
  const nufft_options options = options_for_3_by_4();
  constexpr std::int64_t count = 200;
  std::vector<double> points(2 * count);
  for (std::int64_t index = 0; index < 2 * count; ++index) points[index] = 1.7 * index * index;
  std::vector<double> weights(count);
  ASSERT_EQ(nufft_density_weights(&options, points.data(), NUFFT_DOUBLE, count, 1, weights.data()),
            NUFFT_OK);
  std::array<Complex, 12> image{};
  std::array<Complex, 24> maps{};
  for (int index = 0; index < 24; ++index)
    maps[index] = image[index % 12] = std::polar(1.0, 1.0 * index);

  nufft_solver_options solver;
  ASSERT_EQ(nufft_default_solver_options(&solver, sizeof solver), NUFFT_OK);
  solver.residual = 1e-9;
  nufft_inverse_plan* plan = nullptr;
  ASSERT_EQ(nufft_inverse_create(&options, &solver, &plan), NUFFT_OK) << nufft_last_error();
  std::vector<Complex> values(2 * count);
  std::array<Complex, 12> solved{};
  nufft_solver_report report;
  EXPECT_EQ(nufft_inverse_set_coil_maps(plan, maps.data(), 2), NUFFT_OK);
  EXPECT_EQ(nufft_inverse_set_points(plan, points.data(), NUFFT_DOUBLE, count, 1), NUFFT_OK);
  EXPECT_EQ(nufft_inverse_set_weights(plan, weights.data()), NUFFT_OK);
  EXPECT_EQ(nufft_inverse_forward(plan, image.data(), values.data(), 1), NUFFT_OK);
  EXPECT_EQ(nufft_inverse_solve(plan, values.data(), solved.data(), 1), NUFFT_OK);
  EXPECT_EQ(nufft_inverse_get_report(plan, &report, sizeof report), NUFFT_OK);
  EXPECT_TRUE(report.converged);
  EXPECT_EQ(report.residuals[report.iterations], report.residual);
  for (int mode = 0; mode < 12; ++mode) EXPECT_LE(std::abs(solved[mode] - image[mode]), 1e-7);

  std::array<Complex, 12> product{};
  EXPECT_EQ(nufft_inverse_normal(plan, image.data(), product.data(), 1), NUFFT_OK);
  EXPECT_EQ(nufft_inverse_solve_normal(plan, product.data(), solved.data(), 1), NUFFT_OK);
  for (int mode = 0; mode < 12; ++mode) EXPECT_LE(std::abs(solved[mode] - image[mode]), 1e-7);
  expect_failure(nufft_inverse_set_regularization(plan, -1), NUFFT_INPUT_ERROR, "regularization");
  nufft_inverse_destroy(plan);
}

TEST(CInterface, BackprojectionWholeAndInPieces) {
  const std::array frequencies{1.0e9, 1.1e9, 1.2e9};
  const std::array positions{100.0, 0.0, 50.0, 100.0, 7.0, 50.0};
  nufft_backprojection job;
  ASSERT_EQ(nufft_default_backprojection(&job, sizeof job), NUFFT_OK);
  job.pulse_count = 2;
  job.frequency_count = 3;
  job.frequencies = frequencies.data();
  job.positions = positions.data();
  job.x = {0, 0.5, 2};
  job.y = {0, 1, 1};
  job.tolerance = 1e-9;
  job.backend = NUFFT_CPU;
  nufft_backprojector* plan = nullptr;
  ASSERT_EQ(nufft_backprojector_create(&job, &plan), NUFFT_OK) << nufft_last_error();
  const std::vector<Complex> values(6, 1);
  std::array<Complex, 2> whole{};
  std::array<Complex, 2> pieces{};
  EXPECT_EQ(nufft_form_image(plan, values.data(), whole.data()), NUFFT_OK);
  for (const int pulse : {0, 1}) {
    EXPECT_EQ(nufft_add_pulses(plan, pulse, 1, values.data(), pieces.data()), NUFFT_OK);
  }
  nufft_backprojection_info info;
  EXPECT_EQ(nufft_backprojector_get_info(plan, &info, sizeof info), NUFFT_OK);
  nufft_backprojector_destroy(plan);
  EXPECT_NEAR(info.unambiguous_range, 299792458 / 2e8, 1e-6);
  Complex expected = 0;
  for (const double y : {0.0, 7.0}) {
    for (const double frequency : frequencies) {
      expected += std::polar(1.0, 4 * M_PI * frequency * std::hypot(99.5, y, 50.0) / 299792458);
    }
  }
  EXPECT_LE(std::abs(whole[1] - expected), 6 * job.tolerance);
  EXPECT_LE(std::abs(pieces[1] - expected), 6 * job.tolerance);
  job.positions = nullptr;
  expect_failure(nufft_backprojector_create(&job, &plan), NUFFT_INPUT_ERROR, "positions");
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
