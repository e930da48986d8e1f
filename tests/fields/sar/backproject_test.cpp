#include "nufft/backproject.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "core/noise.hpp"
#include "fields/sar/geometries.hpp"
#include "fields/sar/library/imager.hpp"
#include "kernels/cpu_support.hpp"
#include "support/backends.hpp"

namespace nufft::testing {
namespace {

TEST(DirectBackprojection, MatchesTheDefinition) {
  for (const auto& [name, scenario] : scenarios()) {
    const Exact image = scenario.exact();
    Exact actual;
    Exact expected;
    for (std::size_t pixel = 0; pixel < image.size(); pixel += 1 + image.size() / 5) {
      actual.push_back(image[pixel]);
      expected.push_back(scenario.definition(static_cast<std::int64_t>(pixel)));
    }
    // Long double holds 770 km to 2e-11 rad.
    EXPECT_LE(relative_error(actual, expected), 2e-10) << name;
  }
}

NUFFT_BACKEND_SUITE(Backprojection);

TEST_P(Backprojection, KeepsTheToleranceInEveryGeometry) {
  for (const auto& [name, scenario] : scenarios()) {
    const Exact exact = scenario.exact();
    for (const double tolerance : {1e-2, 1e-4, 1e-5}) {
      const auto image = scenario.image<float>({.tolerance = tolerance, .compute = compute()});
      EXPECT_LE(relative_error(image, exact), tolerance) << name << ", single";
    }
    for (const double tolerance : {1e-3, 1e-8, 1e-10}) {
      const auto image = scenario.image<double>({.tolerance = tolerance, .compute = compute()});
      EXPECT_LE(relative_error(image, exact), tolerance) << name << ", double";
    }
  }
}

// Long blocks of pulses, whose curvature two shapes describe well, barely, or not at all.
TEST_P(Backprojection, KeepsTheToleranceOverTerrainFromSmoothAndRoughPaths) {
  for (const double roughness : {0.0, 0.1, 10.0}) {
    Scenario scenario(
        {.range = 3e3, .arc = 0.03, .pulses = 250, .tones = 16, .columns = 270, .rows = 260});
    scenario.add_hills();
    const auto offsets = random_reals<double>(3 * 250, 5, -1, 1);
    for (std::size_t index = 0; index < offsets.size(); ++index)
      scenario.positions[index] += roughness * offsets[index];
    const Exact exact = scenario.image<double>({.tolerance = 1e-7, .compute = compute()});
    for (const double tolerance : {1e-3, 1e-4, 3e-5}) {
      const auto image = scenario.image<float>({.tolerance = tolerance, .compute = compute()});
      EXPECT_LE(relative_error(image, exact), tolerance) << roughness << " m";
    }
  }
}

TEST_P(Backprojection, KeepsTheToleranceOnTinyJobsWithForcedWindows) {
  Noise noise(21);
  for (int trial = 0; trial < 600; ++trial) {
    Scenario scenario({.azimuth = 3 * noise.real(),
                       .pulses = 1 + noise.index(4),
                       .tones = 2 + noise.index(8),
                       .columns = 1 + noise.index(3),
                       .rows = 2});
    scenario.values = random_complex<float>(std::ssize(scenario.values), trial);
    BackprojectionOptions options{.tolerance = std::pow(10, -1 - noise.index(4)),
                                  .compute = compute()};
    if (trial % 3 != 0) options.oversampling = 2 + static_cast<double>(noise.index(7));
    if (trial % 3 == 0) options.width = 7 + static_cast<int>(noise.index(2));
    EXPECT_LE(relative_error(scenario.image<float>(options), scenario.exact()), options.tolerance)
        << "trial " << trial;
  }
}

TEST_P(Backprojection, KeepsTheToleranceForTheEdgeOfTheBandAlone) {
  for (const std::int64_t tone : {0, 47}) {
    Scenario scenario({.pulses = 1});
    std::ranges::fill(scenario.values, 0);
    scenario.values[tone] = 1;
    const Exact exact = scenario.exact();
    for (const double tolerance : {1e-1, 1e-2, 1e-3, 1e-4, 1e-5}) {
      const auto image = scenario.image<float>({.tolerance = tolerance, .compute = compute()});
      EXPECT_LE(relative_error(image, exact), tolerance);
    }
    for (const double tolerance : {1e-6, 1e-7, 1e-9, 1e-11}) {
      const auto image = scenario.image<double>({.tolerance = tolerance, .compute = compute()});
      EXPECT_LE(relative_error(image, exact), tolerance);
    }
  }
}

TEST_P(Backprojection, FocusesATargetFromOrbitInSinglePrecision) {
  Scenario scenario({.range = 770e3, .pulses = 600, .tones = 64, .centre = on_the_globe});
  const std::int64_t target = 11 * 70 + 52;
  scenario.place_target(target, 0.7);
  const auto image = scenario.image<float>({.compute = compute()});
  const auto peak = std::ranges::max_element(image, {}, [](auto value) { return std::abs(value); });
  EXPECT_EQ(peak - image.begin(), target);
  EXPECT_LE(std::abs(std::complex<double>(*peak) / (600.0 * 64) - std::polar(1.0, 0.7)), 1e-5);
}

TEST_P(Backprojection, AppliesSignScaleTapersAndTheUniformModel) {
  for (const auto model : {FrequencyModel::stored, FrequencyModel::uniform}) {
    Scenario scenario = changed({}, add_receiver);
    scatter_frequencies(scenario);
    const BackprojectionOptions options{.sign = -1,
                                        .scale = 0.25,
                                        .frequency_model = model,
                                        .taper = {Taper::hann, Taper::taylor},
                                        .compute = compute()};
    EXPECT_LE(relative_error(scenario.image<float>(options), scenario.exact(options)), 1e-5);
  }
}

TEST_P(Backprojection, OtherInterpolationsConvergeAtTheirOrders) {
  for (const Scenario& scenario :
       {Scenario({}), changed({}, scatter_frequencies), changed({}, list_pixels)}) {
    const Exact exact = scenario.exact();
    for (const auto& [interpolation, order] : {std::pair(Interpolation::nearest, 1),
                                               {Interpolation::linear, 2},
                                               {Interpolation::cubic, 4}}) {
      BackprojectionOptions options{.interpolation = interpolation, .compute = compute()};
      const double at_eight = relative_error(scenario.image<float>(options), exact);
      EXPECT_NEAR(relative_error(scenario.image<double>(options), exact), at_eight, at_eight / 50);
      options.oversampling = 4;
      const double at_four = relative_error(scenario.image<float>(options), exact);
      EXPECT_NEAR(std::log2(at_four / at_eight), order, 0.15);
    }
  }
}

TEST_P(Backprojection, PiecesOfTheApertureAddUpInLittleMemory) {
  Scenario scenario({.pulses = 300, .columns = 20, .rows = 20});
  round_frequencies(scenario);
  BackprojectionOptions options{.taper = {Taper::hamming, Taper::none}, .compute = compute()};
  options.compute.memory_limit = 600'000;
  Backprojector<float> backprojector(scenario.aperture(), scenario.scene(), options);
  std::vector<std::complex<float>> image(400);
  const std::span<const std::complex<float>> values(scenario.values);
  backprojector.add_pulses(7, values.subspan(7 * 48), image);
  backprojector.add_pulses(0, values.first(7 * 48), image);
  backprojector.add_pulses(300, {}, image);
  EXPECT_LE(relative_error(image, scenario.exact(options)), options.tolerance);
  EXPECT_LE(backprojector.info().memory_bytes, options.compute.memory_limit);
  EXPECT_THROW(backprojector.add_pulses(1, values, image), InputError);
  EXPECT_THROW(backprojector.form_image(values.first(48), image), InputError);
  EXPECT_THROW(backprojector.form_image(values, std::span(image).first(399)), InputError);
  EXPECT_THROW(backprojector.add_pulses(0, std::span(image).first(48), image), InputError);
  options.compute.memory_limit = 1000;
  EXPECT_THROW(Backprojector<float>(scenario.aperture(), scenario.scene(), options), ResourceError);
}

TEST_P(Backprojection, NoPulsesGiveZeros) {
  const auto image = Scenario({.pulses = 0}).image<float>({.compute = compute()});
  EXPECT_EQ(image, std::vector<std::complex<float>>(70 * 37));
}

TEST(CpuBackprojection, KeepsTheToleranceOnEveryInstructionSet) {
  const Scenario scenario({.pulses = 3});
  const Exact exact = scenario.exact();
  const Compute cpu{.backend = Backend::cpu};
  on_every_simd_target([&](bool) {
    EXPECT_LE(relative_error(scenario.image<float>({.compute = cpu}), exact), 1e-5);
    EXPECT_LE(relative_error(scenario.image<double>({.tolerance = 1e-9, .compute = cpu}), exact),
              1e-9);
  });
}

TEST(BackprojectionStages, AgreeBetweenBackends) {
  NUFFT_REQUIRE_GPU();
  for (const Scenario& scenario : {changed({}, add_receiver), changed({}, scatter_frequencies)}) {
    const sar::Problem problem = surveyed(scenario);
    const sar::Design design =
        sar::choose_design(problem.survey, problem.band, {}, false, {.is_gpu = true});
    const auto stages_on = [&](Backend backend) {
      const auto device = open_device({.backend = backend});
      sar::Imager<float> imager(*device, problem, design, {.block = 8});
      imager.set_pulses(
          sar::make_pulses(sar::whole_aperture(scenario.aperture()), problem.survey.centre(), {}));
      const Buffer<std::complex<float>> values(*device, scenario.values);
      return imager.probe(values.data());
    };
    const sar::Stages gpu = stages_on(Backend::gpu);
    const sar::Stages cpu = stages_on(Backend::cpu);
    EXPECT_EQ(relative_error(gpu.weighted, cpu.weighted), 0);
    EXPECT_LE(relative_error(gpu.profiles, cpu.profiles), gpu.bound);
    EXPECT_LE(relative_error(gpu.coefficients, cpu.coefficients), gpu.bound);
    for (const auto interpolation : {Interpolation::nearest, Interpolation::linear}) {
      const BackprojectionOptions options{.interpolation = interpolation};
      EXPECT_LE(relative_error(scenario.image<float>(options),
                               scenario.image<float>({.interpolation = interpolation,
                                                      .compute = {.backend = Backend::cpu}})),
                sar::backend_agreement(options, false));
    }
  }
}

}  // namespace
}  // namespace nufft::testing
