// Wide-field imaging against the measurement equation in long double.

#include <gtest/gtest.h>

#include <numbers>

#include "fields/radio/library/clean.hpp"
#include "nufft/radio.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::radio {
namespace {

using testing::random_complex;
using testing::random_reals;
using testing::relative_error;

NUFFT_BACKEND_SUITE(WideField);

struct Scene {
  const char* name;
  SkyGrid sky;
  std::vector<double> uvw;
  std::vector<double> frequencies{163e6, 140e6, 150e6};

  [[nodiscard]] std::int64_t samples() const {
    return std::ssize(uvw) / 3 * std::ssize(frequencies);
  }
  [[nodiscard]] Coverage coverage() const {
    return {uvw, frequencies, {}, std::ssize(frequencies)};
  }

  /// exp(+2 pi i (u l + v m + w (n - 1))) as [samples, pixels]; 0 beyond the horizon.
  [[nodiscard]] Numbers matrix() const {
    Numbers all;
    for (std::int64_t sample = 0; sample < samples(); ++sample) {
      const double* metres = &uvw[sample / frequencies.size() * 3];
      for (std::int64_t pixel = 0; pixel < sky.pixels(); ++pixel) {
        const std::int64_t up = pixel / sky.columns - sky.rows / 2;
        const std::int64_t right = pixel % sky.columns - sky.columns / 2;
        const long double east = -right * static_cast<long double>(sky.pixel);
        const long double north = up * static_cast<long double>(sky.pixel);
        const long double squared = east * east + north * north;
        const long double turns = (metres[0] * east + metres[1] * north -
                                   metres[2] * squared / (1 + std::sqrt(1 - squared))) *
                                  frequencies[sample % frequencies.size()] / 299792458;
        all.push_back(squared > 1 ? 0
                                  : std::polar(1.0, static_cast<double>(turns - std::rint(turns)) *
                                                        2 * std::numbers::pi));
      }
    }
    return all;
  }
};

std::vector<Scene> scenes() {
  const auto baselines = [](std::int64_t rows, double longest, double w_share,
                            double w_offset = 0) {
    std::vector<double> uvw = random_reals<double>(3 * rows, 1, -longest, longest);
    for (std::size_t at = 2; at < uvw.size(); at += 3) uvw[at] = uvw[at] * w_share + w_offset;
    return uvw;
  };
  return {{"wide", {25, 32, 0.012}, baselines(100, 70, 1)},
          {"narrow", {30, 21, 1e-9}, baselines(100, 1e9, 1)},
          {"nearly coplanar", {24, 24, 0.012}, baselines(100, 70, 1e-3)},
          {"coplanar", {24, 24, 0.012}, baselines(100, 70, 0)},
          {"all at one w", {24, 24, 0.012}, baselines(100, 70, 0, -200)},
          {"past the horizon", {27, 26, 0.09}, baselines(100, 9, 1)},
          {"baselines too long for the pixels", {20, 20, 0.012}, baselines(100, 900, 0.1)},
          {"one row of pixels", {1, 40, 0.012}, baselines(100, 70, 1)},
          {"one baseline", {20, 23, 0.012}, baselines(1, 70, 1)}};
}

template <typename Real>
void expect_within(const Scene& scene, const Numbers& matrix, double tolerance,
                   const Compute& compute) {
  SCOPED_TRACE(::testing::Message()
               << scene.name << ", " << sizeof(Real) << " bytes, " << tolerance);
  const std::int64_t pixels = scene.sky.pixels();
  Interferometer<Real> array(scene.uvw, scene.frequencies,
                             {.size = {scene.sky.rows, scene.sky.columns},
                              .pixel = scene.sky.pixel,
                              .tolerance = tolerance,
                              .compute = compute});
  const auto values = random_complex<Real>(scene.samples(), 2);
  std::vector<double> exact_image(pixels);
  for (std::int64_t index = 0; index < std::ssize(matrix); ++index) {
    const std::complex<double> value = values[index / pixels];
    exact_image[index % pixels] +=
        (value * std::conj(matrix[index])).real() / static_cast<double>(scene.samples());
  }
  std::vector<Real> image(pixels);
  array.dirty_image(values, image);
  EXPECT_LE(relative_error(image, exact_image), tolerance);

  // A corner is the worst place for all three windows, and the centre for that along w.
  for (const std::int64_t source :
       {std::int64_t{0}, scene.sky.rows / 2 * scene.sky.columns + scene.sky.columns / 2}) {
    std::ranges::fill(image, 0);
    image[source] = 1;
    Numbers exact_values;
    for (std::int64_t sample = 0; sample < scene.samples(); ++sample)
      exact_values.push_back(matrix[sample * pixels + source]);
    std::vector<std::complex<Real>> predicted(scene.samples());
    array.predict(image, predicted);
    EXPECT_LE(relative_error(predicted, exact_values), tolerance) << "source " << source;
  }
}

TEST_P(WideField, KeepsTheToleranceInBothDirections) {
  for (const Scene& scene : scenes()) {
    const Numbers matrix = scene.matrix();
    for (const double tolerance : {1e-2, 1e-3, 1e-4, 1e-5})
      expect_within<float>(scene, matrix, tolerance, compute());
    for (const double tolerance : {1e-6, 1e-9, 1e-12})
      expect_within<double>(scene, matrix, tolerance, compute());
  }
}

TEST_P(WideField, KeepsTheToleranceWhereAllSamplesCrowdIntoOneCell) {
  const Scene one{"", {20, 23, 0.012}, {31, -17, 23}, {150e6}};
  std::vector<double> uvw, exact;
  for (int row = 0; row < 2000; ++row) uvw.insert(uvw.end(), one.uvw.begin(), one.uvw.end());
  for (const std::complex<double> term : one.matrix()) exact.push_back(term.real());
  Interferometer<float> array(uvw, std::vector<double>(64, 150e6),
                              {.size = {20, 23}, .pixel = 0.012, .compute = compute()});
  std::vector<float> image(exact.size());
  array.point_spread_function(image);
  EXPECT_LE(relative_error(image, exact), 1e-5);
}

TEST(WideFieldSum, IsTheMeasurementEquation) {
  for (const Scene& scene : scenes())
    expect_within<double>(scene, scene.matrix(), 1e-12, {.backend = Backend::direct});
}

TEST(WideFieldPlanner, DropsTo2dOnlyWhereTheFieldIsNarrowEnough) {
  const auto planes = [](double w, double tolerance) {
    return Planner({1000, 1000, 1e-6}, {.w = w}, tolerance)
        .choose(true, {1000, 1}, {}, 1e12)
        .planes.count;
  };
  EXPECT_EQ(planes(10, 1e-4), 1);
  EXPECT_GT(planes(10, 1e-8), 1);
  EXPECT_GT(planes(1e4, 1e-4), 1);
  EXPECT_THROW(planes(1e13, 1e-4), InputError);
}

/// Small batches, many channels in no order, several windows, and samples without weight.
TEST_P(WideField, EachGridderMatchesTheExactSum) {
  const auto device = open_device(compute());
  const auto host = open_device({.backend = Backend::cpu});
  const SkyGrid sky{150, 130, 0.002};
  const std::vector<double> uvw = random_reals<double>(3 * 300, 3, -400, 400);
  const std::vector<double> frequencies = random_reals<double>(2 * 37, 4, 140e6, 150e6);
  std::vector<std::int32_t> windows(300);
  for (std::size_t row = 0; row < windows.size(); row += 3) windows[row] = 1;
  const Coverage coverage{uvw, frequencies, windows, 37};
  std::vector<float> weights = random_reals<float>(coverage.samples(), 5, -1, 3);
  for (float& weight : weights) weight = std::max(weight, 0.0F);
  const WeightedCoverage<float> samples{coverage, weights, true};
  const auto values = random_complex<float>(coverage.samples(), 6);
  const auto model = random_reals<float>(sky.pixels(), 7);
  Indices chosen;
  for (std::int64_t index = 0; index < coverage.samples(); index += 97) chosen.push_back(index);
  const auto pick = [&](const auto& all) {
    Numbers picked;
    for (const std::int64_t index : chosen) picked.emplace_back(all[index]);
    return picked;
  };

  const Design usual =
      Planner(sky, reach_of(coverage), 1e-4).choose(false, {300, 37}, device->hardware(), 1e12);
  Design batched = usual;
  batched.uses_spreader = true;
  batched.batch = 1500;
  for (const Design& design : {usual, batched}) {
    Imager<float> imager(*device, design);
    imager.set_samples(samples);
    const Buffer<std::complex<float>> visibilities(*device, values);
    Buffer<float> image(*device, sky.pixels());
    imager.form_image(visibilities.data(), {image.data(), 1});
    EXPECT_LE(relative_error(pick(image.download()),
                             exact_pixels(*host, sky, samples, values.data(), chosen)),
              1e-4);
    image.upload(model);
    imager.predict({image.data(), 1}, visibilities.data());
    EXPECT_LE(relative_error(
                  pick(visibilities.download()),
                  exact_samples(*host, sky, samples, Pixels<const float>{model.data(), 1}, chosen)),
              1e-4);
  }
}

TEST_P(WideField, CleanFindsPointSources) {
  const auto device = open_device(compute());
  const Scene scene{"", {64, 64, 0.005}, random_reals<double>(3 * 600, 8, -100, 100)};
  const std::vector<float> weights(scene.samples(), 1.0F / static_cast<float>(scene.samples()));
  Imager<float> imager(*device, Planner(scene.sky, reach_of(scene.coverage()), 1e-4)
                                    .choose(false, {600, 3}, device->hardware(), 1e12));
  imager.set_samples({scene.coverage(), weights});
  std::vector<float> sky(scene.sky.pixels());
  sky[5 * 64 + 9] = 2;
  sky[40 * 64 + 50] = -0.5;
  const Buffer<float> model(*device, sky);
  const Buffer<std::complex<float>> values(*device, scene.samples());
  imager.predict({model.data(), 1}, values.data());
  const Cleaned<float> cleaned =
      clean<float>(*device, scene.sky, [&](const auto& visit) { visit(imager, values.span()); },
                   {.threshold = 1e-3});
  EXPECT_EQ(cleaned.stop, Cleaned<float>::Stop::threshold);
  EXPECT_LE(relative_error(cleaned.model, sky), 1e-2);
  EXPECT_NEAR(cleaned.restored[5 * 64 + 9], 2, 1e-2);
}

}  // namespace
}  // namespace nufft::radio
