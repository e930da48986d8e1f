// From samples to an image through the public interface, on each backend.

#include <gtest/gtest.h>

#include "fields/mri/library/segmentation.hpp"
#include "nufft/density.hpp"
#include "nufft/inverse.hpp"
#include "nufft/mri.hpp"
#include "operator/diagonal.hpp"
#include "solve/proximal_gradient.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(Reconstruction);

using std::numbers::pi;

/// A box with a brighter box in it, seen by six coils at random points that crowd to the centre.
struct BoxScan {
  static constexpr std::int64_t coils = 6;

  BoxScan(const Shape& modes, std::int64_t count, const Compute& compute)
      : options{.modes = modes, .tolerance = 1e-4, .compute = compute},
        pixels(checked_product(modes, "")),
        coordinates(random_reals<float>(count * std::ssize(modes), 1, -1, 1)),
        points(Points::interleaved(coordinates.data(), count, static_cast<int>(modes.size()))),
        maps(coils * pixels),
        values(coils * count) {
    for (float& k : coordinates) k *= static_cast<float>(pi) * (0.4F + 0.6F * k * k);
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) add_pixel(pixel);
    InversePlan<float> plan(options);
    plan.set_coil_maps(maps);
    plan.set_points(points);
    plan.forward(object, values);
  }

  void add_pixel(std::int64_t pixel) {
    std::array<double, 3> place{};
    for (std::int64_t axis = 0, rest = pixel; axis < std::ssize(options.modes); ++axis) {
      const std::int64_t size = options.modes.rbegin()[axis];
      place[axis] = static_cast<double>(rest % size) / static_cast<double>(size) - 0.5;
      rest /= size;
    }
    const auto [x, y, z] = place;
    const double distance = std::max({std::fabs(x), std::fabs(y), std::fabs(z)});
    object.emplace_back(distance < 0.15 ? 2 : distance < 0.35 ? 1 : 0);
    for (std::int64_t coil = 0; coil < coils; ++coil) {
      const auto angle = static_cast<double>(coil);
      maps[coil * pixels + pixel] = std::polar(
          1 / std::sqrt(6.0), 3 * (x * std::cos(angle) + y * std::sin(angle)) + z * (angle - 2));
    }
  }

  Options options;
  std::int64_t pixels;
  std::vector<float> coordinates;
  Points points;
  std::vector<std::complex<float>> object, maps, values;
};

TEST_P(Reconstruction, EstimatedMapsAndEitherPenaltyRecoverAnUndersampledObject) {
  for (const auto& [modes, count] : {std::pair{Shape{40, 44}, 1300}, {Shape{18, 20, 16}, 6000}}) {
    BoxScan scan(modes, count, compute());
    estimate_coil_maps<float>(scan.options, scan.points, scan.values, {}, scan.maps);
    std::vector<float> weights(count);
    estimate_density_weights<float>(scan.options, scan.points, weights);
    InversePlan<float> plan(scan.options, {.iterations = 40, .residual = 0});
    plan.set_coil_maps(scan.maps);
    plan.set_points(scan.points);
    plan.set_weights(weights);
    for (const Penalty penalty : {Penalty::wavelet, Penalty::total_variation}) {
      plan.set_penalty({penalty});
      std::vector<std::complex<float>> image(scan.pixels);
      const SolverReport report = plan.solve(scan.values, image);
      for (auto& pixel : image) pixel = std::abs(pixel);
      EXPECT_LT(relative_error(image, scan.object), 0.05) << format_shape(modes);
      EXPECT_LT(report.residuals.back(), 0.05 * report.residuals.front());
    }
  }
}

/// With A = 3 I, the solver denoises. Two flat halves then each move towards the other, by the
/// penalty's weight over their length: along an axis of the image, and across frames.
TEST_P(Reconstruction, TotalVariationOfAnyOperatorHasItsKnownMinimum) {
  const auto device = open_device(compute());
  for (const bool across_frames : {false, true}) {
    const std::int64_t length = across_frames ? 1 : 8;
    Diagonal<double> model(*device, Exact(length, 3), length);
    const Buffer<std::complex<double>> values(*device, Exact{3, 3, 3, 3, 15, 15, 15, 15});
    const Buffer<std::complex<double>> image(*device, 8);
    solve_with_penalty(
        model,
        {.shape = {length},
         .images = 8 / length,
         .solver = {.iterations = 200, .residual = 0},
         .penalty = {Penalty::total_variation, across_frames ? 0 : 0.2, across_frames ? 0.2 : 0}},
        values.data(), image.data());
    EXPECT_LT(
        relative_error(image.download(), Exact{1.25, 1.25, 1.25, 1.25, 4.75, 4.75, 4.75, 4.75}),
        1e-9);
  }
}

TEST_P(Reconstruction, AnImageDoesNotDependOnItsBatch) {
  const auto device = open_device(compute());
  constexpr std::int64_t pixels = 77;
  Diagonal<double> model(*device, random_complex<double>(2 * pixels, 1), pixels);
  Exact numbers = random_complex<double>(6 * pixels, 2);
  for (std::int64_t index = 2 * pixels; index < 6 * pixels; ++index)
    numbers[index] *= index < 4 * pixels ? 1e9 : 0;
  const Buffer<std::complex<double>> values(*device, numbers);
  for (const Penalty penalty : {Penalty::wavelet, Penalty::total_variation}) {
    const Buffer<std::complex<double>> together(*device, 3 * pixels), alone(*device, 3 * pixels);
    ProximalProblem problem{{7, 1, 11}, 3, {.iterations = 50, .residual = 1e-3}, {penalty, 0.05}};
    EXPECT_LT(solve_with_penalty(model, problem, values.data(), together.data()).iterations, 50);
    problem.images = 1;
    for (std::int64_t image = 0; image < 3; ++image)
      solve_with_penalty(model, problem, values.data() + 2 * image * pixels,
                         alone.data() + image * pixels);
    EXPECT_EQ(together.download(), alone.download());
    EXPECT_EQ(together.download().back(), 0.0);
  }
}

TEST(Segmentation, NoFrequencyOrTimeHasALargerErrorThanAsked) {
  for (const double span : {0.0, 1.0, 400.0, 3000.0}) {
    std::vector<double> hertz = random_reals<double>(150, 1, -0.3, 0.7);
    hertz.insert(hertz.end(), {-0.3, 0.7});
    for (double& frequency : hertz) frequency *= span;
    std::vector<double> seconds = random_reals<double>(150, 2, 0.002, 0.032);
    seconds.insert(seconds.end(), {0.002, 0.032});
    for (const double error : {1e-2, 1e-6, 1e-11}) {
      const mri::Segmentation sum(mri::Interval::of(hertz, ""), mri::Interval::of(seconds, ""),
                                  error);
      const std::size_t count = hertz.size();
      Exact by_frequency(sum.segments() * count), by_time(by_frequency.size());
      sum.frequency_factors(hertz, 1, by_frequency.data());
      sum.time_factors(seconds, 1, by_time.data());
      double worst = 0;
      for (std::size_t pair = 0; pair < count * count; ++pair) {
        std::complex<double> miss =
            std::polar(1.0, -2 * pi * hertz[pair / count] * seconds[pair % count]);
        for (std::size_t first = 0; first < by_time.size(); first += count)
          miss -= by_frequency[first + pair / count] * by_time[first + pair % count];
        worst = std::max(worst, std::abs(miss));
      }
      EXPECT_LE(worst, error) << span << " Hz";
      EXPECT_LE(sum.segments(), 0.03 * span + 2.2 * std::log10(1 / error) + 4) << span << " Hz";
    }
  }
}

}  // namespace
}  // namespace nufft::testing
