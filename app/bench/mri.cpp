// Calibration and compressed sensing of simulated radial scans. docs/mri.md has the figures.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bench/bench.hpp"
#include "core/sizes.hpp"
#include "core/stopwatch.hpp"
#include "nufft/density.hpp"
#include "nufft/inverse.hpp"
#include "nufft/mri.hpp"

namespace nufft::bench {
namespace {

/// Two nested ellipsoids, seen by coils on a ring.
class RadialScan {
 public:
  using Complex = std::complex<float>;
  static constexpr std::int64_t coils = 32;

  RadialScan(const Compute& compute, int dimensions, std::int64_t edge, std::int64_t spokes)
      : options{.modes = Shape(dimensions, edge),
                .tolerance = 1e-3,
                .units = Units::cycles,
                .compute = compute},
        pixels(checked_product(options.modes, "the modes")),
        maps(coils * pixels),
        values(coils * spokes * 2 * edge) {
    for (std::int64_t spoke = 0; spoke < spokes; ++spoke) add_spoke(spoke, spokes);
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) add_pixel(pixel);
    InversePlan<float> plan(options, {.toeplitz = Toeplitz::never});
    plan.set_coil_maps(maps);
    plan.set_points(points());
    plan.forward(object, values);
  }

  [[nodiscard]] Points points() const {
    const int dimensions = static_cast<int>(options.modes.size());
    return Points::interleaved(coordinates_.data(), std::ssize(coordinates_) / dimensions,
                               dimensions);
  }
  [[nodiscard]] double error_of(std::span<const Complex> image) const {
    double wrong = 0;
    double whole = 0;
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      wrong += std::pow(std::abs(image[pixel]) - object[pixel].real(), 2);
      whole += std::norm(object[pixel]);
    }
    return std::sqrt(wrong / whole);
  }

  Options options;
  std::int64_t pixels;
  std::vector<Complex> object, maps, values;

 private:
  void add_spoke(std::int64_t spoke, std::int64_t spokes) {
    const double share = (static_cast<double>(spoke) + 0.5) / static_cast<double>(spokes);
    const bool is_volume = options.modes.size() == 3;
    const double angle =
        is_volume ? 2.399963229728653 * static_cast<double>(spoke) : std::numbers::pi * share;
    const double across = is_volume ? std::sqrt(1 - share * share) : 1;
    const double direction[] = {across * std::cos(angle), across * std::sin(angle), share};
    const std::int64_t samples = 2 * options.modes[0];
    for (std::int64_t sample = 0; sample < samples; ++sample) {
      const double radius =
          (static_cast<double>(sample) + 0.5) / static_cast<double>(samples) - 0.5;
      for (std::size_t axis = 0; axis < options.modes.size(); ++axis)
        coordinates_.push_back(static_cast<float>(radius * direction[axis]));
    }
  }

  void add_pixel(std::int64_t pixel) {
    const std::int64_t edge = options.modes[0];
    float place[3] = {};
    for (std::int64_t axis = 0, rest = pixel; axis < std::ssize(options.modes);
         ++axis, rest /= edge)
      place[axis] = static_cast<float>(rest % edge) / static_cast<float>(edge) - 0.5F;
    const auto [x, y, z] = place;
    const auto inside = [](float a, float b, float c) {
      return a * a + b * b + c * c < 1 ? 1.0F : 0.0F;
    };
    object.emplace_back(inside(x / 0.4F, y / 0.33F, z / 0.36F) +
                        inside(x / 0.1F - 1, y / 0.15F, z / 0.2F));
    float square = 0;
    for (std::int64_t coil = 0; coil < coils; ++coil) {
      const Complex centre = std::polar(0.5F, 0.19635F * static_cast<float>(coil));
      const float height = z - (coil % 2 == 0 ? 0.2F : -0.2F);
      const Complex offset = Complex(x, y) - centre;
      square +=
          std::norm(maps[coil * pixels + pixel] = offset / (std::norm(offset) + height * height));
    }
    for (std::int64_t coil = 0; coil < coils; ++coil)
      maps[coil * pixels + pixel] /= std::sqrt(square);
  }

  std::vector<float> coordinates_;
};

/// The faster of two runs, by the wall clock.
double best_seconds(const std::function<void()>& work) {
  double best = HUGE_VAL;
  for (int run = 0; run < 2; ++run) {
    const Stopwatch watch;
    work();
    best = std::min(best, watch.seconds());
  }
  return best;
}

/// Each time runs from arrays in host memory to a result there. The error is that of the image.
void measure_scan(const Context& context, int dimensions, std::int64_t edge, std::int64_t spokes) {
  const std::string name = fmt::format("MRI {}^{}, 32 coils, {} spokes", edge, dimensions, spokes);
  if (!context.wants(name)) return;
  RadialScan scan(context.compute, dimensions, edge, spokes);
  Row calibration{.name = name + ", ESPIRiT"};
  calibration.ours.execute = best_seconds(
      [&] { estimate_coil_maps<float>(scan.options, scan.points(), scan.values, {}, scan.maps); });
  context.report(calibration);

  std::vector<float> weights(scan.points().count);
  std::vector<RadialScan::Complex> image(scan.pixels);
  for (const Penalty penalty : {Penalty::wavelet, Penalty::total_variation}) {
    Row row{.name = name + (penalty == Penalty::wavelet ? ", wavelet" : ", total variation")};
    InversePlan<float> plan(scan.options, {.iterations = 30, .residual = 0});
    plan.set_penalty({penalty});
    plan.set_coil_maps(scan.maps);
    row.ours.set_points = best_seconds([&] {
      estimate_density_weights<float>(scan.options, scan.points(), weights);
      plan.set_points(scan.points());
      plan.set_weights(weights);
    });
    row.ours.execute = best_seconds([&] {
      row.ours.method =
          plan.solve(scan.values, image).toeplitz ? "30 iterations, Toeplitz" : "30 iterations";
    });
    row.ours.error = scan.error_of(image);
    row.ours.bytes = plan.info().memory_bytes;
    context.report(row);
  }
}

void mri_suite(const Context& context) {
  measure_scan(context, 2, 256, 64);
  measure_scan(context, 3, 96, 2400);
}

const SuiteRegistration mri_registration("mri", mri_suite);

}  // namespace
}  // namespace nufft::bench
