#include "nufft/backproject.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <numbers>
#include <string>

#include "core/noise.hpp"
#include "fields/sar/library/imager.hpp"
#include "fields/sar/scenario.hpp"
#include "kernels/cpu_support.hpp"
#include "support/backends.hpp"

namespace nufft::testing {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr Triple on_the_globe{4.1e6 + 0.3, 3.3e5 + 0.7, 4.85e6 + 0.1};

Scenario changed(const Scenario::Settings& settings, const std::function<void(Scenario&)>& change) {
  Scenario scenario(settings);
  change(scenario);
  return scenario;
}

void add_receiver(Scenario& scenario) {
  scenario.receiver_positions = Scenario({.range = 7e3, .azimuth = 1.5}).positions;
  scenario.range_correction = random_reals<double>(20, 1, -1501, -1499);
  scenario.phase_correction = random_reals<double>(20, 2, -100, 100);
}

void round_frequencies(Scenario& scenario) {
  for (double& hertz : scenario.frequencies) hertz = std::round(hertz / 1024) * 1024;
}

void scatter_frequencies(Scenario& scenario) {
  scenario.frequencies = random_reals<double>(48, 3, 9.3e9, 9.9e9);
  scenario.frequencies[7] = scenario.frequencies[8];
}

void list_pixels(Scenario& scenario) {
  scenario.pixels = random_reals<double>(3 * 1100, 4, -40, 40);
}

std::map<std::string, Scenario> scenarios() {
  return {
      {"airborne", Scenario({})},
      {"large", Scenario({.pulses = 3, .tones = 16, .pixel = 0.16, .columns = 290, .rows = 270})},
      {"large, from 2 km",
       Scenario(
           {.range = 2e3, .azimuth = 2, .pulses = 3, .tones = 16, .columns = 330, .rows = 270})},
      {"looking along y", Scenario({.azimuth = 4.5, .columns = 33, .rows = 65})},
      {"circle", Scenario({.arc = 6.2, .pulses = 301, .tones = 7, .columns = 20, .rows = 20})},
      {"drone", Scenario({.range = 900, .pixel = 0.05})},
      {"rail",
       Scenario({.range = 2, .elevation = 0.1, .arc = 0.9, .carrier = 24e9, .pixel = 0.01})},
      {"antenna on a pixel", Scenario({.range = 2, .elevation = 0, .azimuth = 0, .pulses = 1})},
      {"wide band", Scenario({.range = 3e3, .carrier = 3e8, .bandwidth = 6e8})},
      {"satellite", Scenario({.range = 770e3, .centre = on_the_globe, .pixel = 0.3})},
      {"satellite, no reference",
       changed({.range = 770e3}, [](Scenario& it) { it.reference_range.clear(); })},
      {"coarse pixels", Scenario({.pixel = 1.7})},
      {"oblong pixels on a circle",
       changed({.arc = 6.2, .pulses = 40, .tones = 24}, [](Scenario& it) { it.x.step = 1.5; })},
      {"one row", Scenario({.columns = 300, .rows = 1})},
      {"one column", Scenario({.columns = 1, .rows = 300})},
      {"one frequency", Scenario({.tones = 1})},
      {"two frequencies", Scenario({.tones = 2})},
      {"falling, odd", Scenario({.bandwidth = -6e8, .tones = 47})},
      {"falling, even", Scenario({.bandwidth = -6e8})},
      {"rounded frequencies", changed({.pixel = 0.25}, round_frequencies)},
      {"scattered frequencies", changed({}, scatter_frequencies)},
      {"bistatic", changed({}, add_receiver)},
      {"axes reversed", Scenario({.pixel = -0.125})},
      {"heights",
       changed({}, [](Scenario& it) { it.heights = random_reals<double>(70 * 37, 6, -3, 9); })},
      {"list", changed({}, list_pixels)},
      {"list, scattered frequencies", changed({},
                                              [](Scenario& it) {
                                                list_pixels(it);
                                                scatter_frequencies(it);
                                              })},
      {"hills", changed({.arc = 0.004, .pulses = 4, .tones = 16, .columns = 270, .rows = 260},
                        &Scenario::add_hills)},
      {"hills from orbit, as a list",
       changed({.range = 770e3, .centre = on_the_globe, .pixel = 0.3},
               [](Scenario& it) {
                 it.add_hills();
                 it.list_grid();
               })},
      {"hills from a drone",
       changed({.range = 150, .arc = 0.3, .pixel = 0.05}, &Scenario::add_hills)},
      {"frequencies of each pulse",
       changed({.pulses = 70, .rows = 9}, &Scenario::vary_frequencies)},
      {"dwell",
       changed({.pulses = 300, .tones = 8, .columns = 140, .rows = 17}, &Scenario::add_dwell)},
      {"few pixels far apart",
       changed({}, [](Scenario& it) { it.pixels = {0, 0, 0, 9e5, 1, 2, -3, -8e5, 5}; })},
      {"sidelobes alone", changed({.pulses = 3, .tones = 400},
                                  [](Scenario& it) {
                                    it.place_target(0, 0);
                                    it.x.start += 3;
                                  })},
  };
}

sar::Problem surveyed(const Scenario& scenario) {
  sar::Problem problem{sar::Survey(false), sar::Band(scenario.frequencies, {}), {}};
  problem.survey.add_pixels(sar::whole_scene(scenario.scene()));
  problem.survey.add_pulses(sar::whole_aperture(scenario.aperture()));
  return problem;
}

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

TEST_P(Backprojection, ProjectsAsTheAdjointInEveryGeometry) {
  for (const auto& [name, scenario] : scenarios()) {
    // The exact sum passes over zeros, and so is quick.
    Exact image(scenario.pixel_count());
    const auto lit = random_complex<float>(40, 8);
    for (std::size_t pixel = 0; pixel < lit.size(); ++pixel)
      image[pixel * 7919 % image.size()] = lit[pixel];
    const Exact exact = scenario.echoes<double>(image, {.compute = {.backend = Backend::direct}});
    for (const double tolerance : {1e-2, 1e-5}) {
      EXPECT_LE(
          relative_error(
              scenario.echoes<float>(image, {.tolerance = tolerance, .compute = compute()}), exact),
          tolerance)
          << name;
    }
    EXPECT_LE(
        relative_error(scenario.echoes<double>(image, {.tolerance = 1e-10, .compute = compute()}),
                       exact),
        1e-10)
        << name;

    // In double both directions use the same ranges, and are adjoint however loose the tolerance.
    const BackprojectionOptions loose{.tolerance = 1e-2, .compute = compute()};
    const auto pixels = random_complex<double>(scenario.pixel_count(), 9);
    const Exact echoes = scenario.echoes<double>(pixels, loose);
    const Exact formed = scenario.image<double>(loose);
    std::complex<double> difference;
    double square = 0;
    for (std::size_t index = 0; index < echoes.size(); ++index)
      difference += std::conj(echoes[index]) * std::complex<double>(scenario.values[index]);
    for (std::size_t index = 0; index < formed.size(); ++index) {
      difference -= std::conj(pixels[index]) * formed[index];
      square += std::norm(formed[index]);
    }
    EXPECT_LE(std::abs(difference), 1e-10 * std::sqrt(square)) << name;
  }
}

TEST_P(Backprojection, ProjectsTheSameBitsEachTimeAndAtAnyScale) {
  const Scenario scenario({});
  Exact image = random_complex<double>(scenario.pixel_count(), 9);
  const auto echoes = scenario.echoes<float>(image, {.compute = compute()});
  EXPECT_LE(relative_error(echoes, scenario.echoes<double>(image, {.tolerance = 1e-9})), 1e-5);
  for (auto& pixel : image) pixel *= 0x1p-60;
  auto faint = scenario.echoes<float>(image, {.compute = compute()});
  for (auto& sample : faint) sample *= 0x1p60F;
  EXPECT_EQ(faint, echoes);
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

TEST_P(Backprojection, GivesTheGradientByTheAntennasPositions) {
  for (const Backend backend : {compute().backend, Backend::direct}) {
    Scenario scenario = changed({.columns = 12, .rows = 9}, add_receiver);
    scenario.add_hills();
    const BackprojectionOptions options{
        .tolerance = 1e-9, .sign = -1, .compute = {.backend = backend}};
    const auto weights = random_complex<double>(scenario.pixel_count(), 3);
    const std::vector<double> gradient = scenario.backprojector<double>(options).position_gradient(
        Exact(scenario.values.begin(), scenario.values.end()), weights);
    ASSERT_EQ(gradient.size(), 20 * 6);
    for (const int index : {0, 4, 38, 69, 115, 119}) {
      double& coordinate = (index % 6 < 3 ? scenario.positions
                                          : scenario.receiver_positions)[index / 6 * 3 + index % 3];
      const auto moved_by = [&](double metres) {
        coordinate += metres;
        const Exact image = scenario.exact(options);
        coordinate -= metres;
        double sum = 0;
        for (std::size_t pixel = 0; pixel < image.size(); ++pixel)
          sum += std::real(std::conj(weights[pixel]) * image[pixel]);
        return sum;
      };
      const double slope = (moved_by(0x1p-20) - moved_by(-0x1p-20)) * 0x1p19;
      EXPECT_NEAR(gradient[index], slope, 1e-6 * std::fabs(slope)) << index;
    }
  }
}

TEST_P(Backprojection, AutofocusUndoesAPhaseErrorOnEveryPulse) {
  Scenario scenario({.pulses = 64, .tones = 48, .pixel = 0.2, .columns = 60, .rows = 60});
  Exact targets(scenario.pixel_count());
  for (const int pixel : {400, 1234, 1830, 2222, 3010})
    targets[pixel] = std::polar(1.0, 1.0 * pixel);
  scenario.values = scenario.echoes<float>(targets, {});
  const auto sharpness = [](const auto& image) {
    double sum = 0;
    for (const std::complex<double> pixel : image) sum += std::norm(pixel) * std::norm(pixel);
    return sum;
  };
  const BackprojectionOptions options{.tolerance = 1e-3, .compute = compute()};
  const double undamaged = sharpness(scenario.image<float>(options));
  scenario.phase_correction = random_reals<double>(64, 2, -std::numbers::pi, std::numbers::pi);
  ASSERT_LT(sharpness(scenario.image<float>(options)), undamaged / 5);

  auto backprojector = scenario.backprojector<float>(options);
  scenario.phase_correction = backprojector.autofocus(scenario.values);
  std::vector<std::complex<float>> image(targets.size());
  backprojector.form_image(scenario.values, image);
  EXPECT_GT(sharpness(image), 0.98 * undamaged);
  EXPECT_LE(relative_error(image, scenario.image<float>(options)), 1e-6);
  backprojector.set_phase_correction({});
  backprojector.form_image(scenario.values, image);
  EXPECT_NEAR(sharpness(image) / undamaged, 1, 1e-6);
  EXPECT_THROW(backprojector.set_phase_correction(std::vector<double>(63)), InputError);
  EXPECT_THROW(backprojector.set_phase_correction(std::vector<double>(64, nan)), InputError);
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

TEST_P(Backprojection, WhatIsNotFiniteIsRefusedByIndexOrSkipped) {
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

TEST_P(Backprojection, RefusesWithTheBestToleranceWhichIsThenKept) {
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

TEST(BackprojectionDesign, UsesTheRangePolynomialOnlyWhereItsBoundFits) {
  const auto is_tiled = [](const Scenario::Settings& settings, double tolerance, bool is_gpu) {
    const sar::Problem problem = surveyed(Scenario(settings));
    return sar::choose_design(problem.survey, problem.band, {.tolerance = tolerance}, false,
                              {.is_gpu = is_gpu})
        .tiled;
  };
  for (const bool is_gpu : {false, true}) {
    EXPECT_TRUE(is_tiled({.columns = 512, .rows = 512}, 1e-5, is_gpu));
    EXPECT_TRUE(is_tiled({.range = 300, .columns = 512, .rows = 512}, 1e-2, is_gpu));
    EXPECT_FALSE(is_tiled({.range = 300, .columns = 512, .rows = 512}, 1e-4, is_gpu));
  }
  // A tile of coarse pixels spans more cells than shared memory holds.
  EXPECT_FALSE(is_tiled({.range = 770e3, .pixel = 2, .columns = 512, .rows = 512}, 1e-4, true));
}

}  // namespace
}  // namespace nufft::testing
