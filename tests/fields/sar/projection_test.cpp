// Projection, and what is built on it: gradients and autofocus.

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "fields/sar/geometries.hpp"
#include "support/backends.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(Projection);

TEST_P(Projection, ProjectsAsTheAdjointInEveryGeometry) {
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

TEST_P(Projection, ProjectsTheSameBitsEachTimeAndAtAnyScale) {
  const Scenario scenario({});
  Exact image = random_complex<double>(scenario.pixel_count(), 9);
  const auto echoes = scenario.echoes<float>(image, {.compute = compute()});
  EXPECT_LE(relative_error(echoes, scenario.echoes<double>(image, {.tolerance = 1e-9})), 1e-5);
  for (auto& pixel : image) pixel *= 0x1p-60;
  auto faint = scenario.echoes<float>(image, {.compute = compute()});
  for (auto& sample : faint) sample *= 0x1p60F;
  EXPECT_EQ(faint, echoes);
}

TEST_P(Projection, GivesTheGradientByTheAntennasPositions) {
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

TEST_P(Projection, AutofocusUndoesAPhaseErrorOnEveryPulse) {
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
  EXPECT_THROW(backprojector.set_phase_correction(std::vector<double>(64, std::nan(""))),
               InputError);
}

}  // namespace
}  // namespace nufft::testing
