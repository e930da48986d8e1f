// Backprojection of random samples from an X-band radar at 10 km, range compression included.

#include <fmt/format.h>

#include <cmath>

#include "backend/buffer.hpp"
#include "bench/bench.hpp"
#include "nufft/backproject.hpp"

namespace nufft::bench {
namespace {

struct Sizes {
  std::int64_t pulses, tones, edge;
};
constexpr Sizes gpu_sizes{2048, 2048, 2048};

struct Variant {
  std::string name;
  BackprojectionOptions options;
  bool is_double = false;
  bool has_heights = false;
  bool is_uneven =
      false;  ///< Frequencies are rounded to single precision, as files often have them.
};

/// The arrays of one variant.
class Collection {
 public:
  Collection(const Sizes& sizes, const Variant& variant)
      : axis_{-pixel_metres * static_cast<double>(sizes.edge) / 2, pixel_metres, sizes.edge},
        reference_ranges_(sizes.pulses, std::hypot(ground_range, altitude)) {
    const auto place = [](std::int64_t index, std::int64_t count) {
      return static_cast<double>(index) / static_cast<double>(count);
    };
    for (std::int64_t tone = 0; tone < sizes.tones; ++tone) {
      const double hertz = 9.3e9 + 6e8 * place(tone, sizes.tones);
      frequencies_.push_back(variant.is_uneven ? static_cast<float>(hertz) : hertz);
    }
    for (std::int64_t pulse = 0; pulse < sizes.pulses; ++pulse) {
      const double azimuth = 0.3 + 0.07 * place(pulse, sizes.pulses);
      positions_.insert(positions_.end(), {ground_range * std::cos(azimuth),
                                           ground_range * std::sin(azimuth), altitude});
    }
    for (std::int64_t pixel = 0; variant.has_heights && pixel < sizes.edge * sizes.edge; ++pixel) {
      heights_.push_back(10 * std::sin(x_of(pixel) / 50) * std::cos(y_of(pixel) / 70));
    }
  }

  [[nodiscard]] Aperture aperture() const {
    return {
        .frequencies = frequencies_, .positions = positions_, .reference_range = reference_ranges_};
  }
  [[nodiscard]] Scene scene() const { return {.x = axis_, .y = axis_, .heights = heights_}; }

  [[nodiscard]] std::vector<std::complex<double>> exact(
      const std::vector<std::complex<float>>& values,
      const std::vector<std::int64_t>& sample) const {
    std::vector<double> pixels;
    for (const std::int64_t pixel : sample) {
      pixels.insert(pixels.end(),
                    {x_of(pixel), y_of(pixel), heights_.empty() ? 0 : heights_[pixel]});
    }
    std::vector<std::complex<double>> sums(sample.size());
    Backprojector<double>(aperture(), {.pixels = pixels}, {.compute = {.backend = Backend::direct}})
        .form_image(std::vector<std::complex<double>>(values.begin(), values.end()), sums);
    return sums;
  }

 private:
  static constexpr double pixel_metres = 0.16;
  static constexpr double ground_range = 7100;
  static constexpr double altitude = 7200;

  [[nodiscard]] double at(std::int64_t index) const {
    return axis_.start + axis_.step * static_cast<double>(index);
  }
  [[nodiscard]] double x_of(std::int64_t pixel) const { return at(pixel % axis_.count); }
  [[nodiscard]] double y_of(std::int64_t pixel) const { return at(pixel / axis_.count); }

  ImageAxis axis_;
  std::vector<double> frequencies_, positions_, reference_ranges_, heights_;
};

template <typename Real>
Timing time_variant(const Collection& collection, const BackprojectionOptions& options,
                    const std::vector<std::complex<float>>& values,
                    const std::vector<std::complex<double>>& exact) {
  using Complex = std::complex<Real>;
  const auto device = open_device(options.compute);
  const Scene scene = collection.scene();
  const Buffer<Complex> input(*device, std::vector<Complex>(values.begin(), values.end()));
  const Buffer<Complex> image(*device, scene.x.count * scene.y.count);
  Backprojector<Real> backprojector(collection.aperture(), scene, options,
                                    {.method = BackprojectionMethod::direct});
  const double seconds =
      median_seconds(*device, [&] { backprojector.form_image(input.span(), image.span()); });
  const BackprojectionInfo info = backprojector.info();
  return {.method = fmt::format("width {}, oversampling {:.3g}", info.width, info.oversampling),
          .execute = seconds,
          .error = sampled_error(*device, image.data(), sample_outputs(image.size()), exact),
          .bytes = info.memory_bytes};
}

void measure(const Context& context, Backend backend, const Sizes& sizes,
             const std::vector<Variant>& variants) {
  const auto values = random_values<float>(sizes.pulses * sizes.tones, 3);
  const std::int64_t pixels = sizes.edge * sizes.edge;
  std::map<std::pair<bool, bool>, std::vector<std::complex<double>>> exact_sums;
  for (Variant variant : variants) {
    Row row{.name =
                fmt::format("SAR {} {} x {} to {}^2, {}", backend == Backend::gpu ? "GPU" : "CPU",
                            sizes.pulses, sizes.tones, sizes.edge, variant.name)};
    if (!context.wants(row.name)) continue;
    const Collection collection(sizes, variant);
    auto& exact = exact_sums[{variant.has_heights, variant.is_uneven}];
    if (exact.empty()) exact = collection.exact(values, sample_outputs(pixels));
    variant.options.compute = context.compute;
    variant.options.compute.backend = backend;
    if (variant.options.interpolation == Interpolation::kaiser_bessel) {
      row.tolerance = variant.options.tolerance;
    }
    row.ours = variant.is_double ? time_variant<double>(collection, variant.options, values, exact)
                                 : time_variant<float>(collection, variant.options, values, exact);
    row.figures["pixel_pulses_per_second"] =
        static_cast<double>(pixels * sizes.pulses) / row.ours.execute;
    context.report(row);
  }
}

void sar_suite(const Context& context) {
  const std::vector<Variant> both{
      {"single 1e-4", {.tolerance = 1e-4}},
      {"linear at 8", {.tolerance = 1e-4, .interpolation = Interpolation::linear}},
      {.name = "double 1e-8", .options = {.tolerance = 1e-8}, .is_double = true}};
  if (survey_gpus().obstacle.empty()) {
    measure(context, Backend::gpu, gpu_sizes, both);
    measure(
        context, Backend::gpu, gpu_sizes,
        {{"single 1e-5", {.tolerance = 1e-5}},
         {.name = "single 1e-4, uneven", .options = {.tolerance = 1e-4}, .is_uneven = true},
         {.name = "single 1e-4, terrain", .options = {.tolerance = 1e-4}, .has_heights = true},
         {.name = "single 1e-5, terrain", .options = {.tolerance = 1e-5}, .has_heights = true}});
  }
  measure(context, Backend::cpu, {256, 1024, 1024}, both);
  measure(context, Backend::cpu, {256, 1024, 1024},
          {{.name = "single 1e-4, terrain", .options = {.tolerance = 1e-4}, .has_heights = true}});
}

/// scripts/plot_interpolation.py reads the method from these names.
void interpolation_suite(const Context& context) {
  std::vector<Variant> variants;
  for (const auto& [name, interpolation] : {std::pair("nearest", Interpolation::nearest),
                                            {"linear", Interpolation::linear},
                                            {"cubic", Interpolation::cubic}}) {
    for (const double oversampling : {2, 4, 8, 16, 32}) {
      variants.push_back(
          {fmt::format("{} at {}", name, oversampling),
           {.tolerance = 1e-5, .interpolation = interpolation, .oversampling = oversampling}});
    }
  }
  for (const int digits : {2, 3, 4, 5, 6, 8}) {
    const double tolerance = 1 / std::pow(10, digits);
    variants.push_back({.name = fmt::format("kaiser-bessel at 1e-{}", digits),
                        .options = {.tolerance = tolerance},
                        .is_double = tolerance < tightest_single_backprojection});
  }
  if (survey_gpus().obstacle.empty()) return measure(context, Backend::gpu, gpu_sizes, variants);
  measure(context, Backend::cpu, {64, 512, 512}, variants);
}

const SuiteRegistration sar("sar", sar_suite);
const SuiteRegistration interpolation("interpolation", interpolation_suite);

}  // namespace
}  // namespace nufft::bench
