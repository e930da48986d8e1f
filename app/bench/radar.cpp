// A spotlight collection from orbit, with as many pulses and frequencies as the image has pixels
// along an edge: factorised backprojection against the direct method, and projection.

#include <fmt/format.h>

#include <cmath>

#include "backend/buffer.hpp"
#include "bench/bench.hpp"
#include "nufft/backproject.hpp"

namespace nufft::bench {
namespace {

using Echo = std::complex<float>;

constexpr double radar_tolerance = 1e-3;

/// X band from 700 km. The resolution is 0.35 m on the ground both ways, and a pixel 0.3 m.
class Spotlight {
 public:
  explicit Spotlight(std::int64_t edge) : axis_{-0.15 * static_cast<double>(edge), 0.3, edge} {
    constexpr double orbit = 6.878e6, earth = 6.378e6, across = 490e3;
    for (std::int64_t index = 0; index < edge; ++index) {
      const double place = (static_cast<double>(index) + 0.5) / static_cast<double>(edge) - 0.5;
      const double angle = 31e3 / orbit * place;
      const double along = orbit * std::sin(angle), up = orbit * std::cos(angle) - earth;
      // The track is 11 degrees from the image's columns, as a polar orbit's is from north.
      positions_.insert(positions_.end(),
                        {0.982 * across - 0.189 * along, 0.189 * across + 0.982 * along, up});
      ranges_.push_back(std::hypot(across, along, up));
      frequencies_.push_back(9.6e9 + 6e8 * place);
    }
  }

  [[nodiscard]] Aperture aperture() const {
    return {.frequencies = frequencies_, .positions = positions_, .reference_range = ranges_};
  }
  [[nodiscard]] Scene scene() const { return {.x = axis_, .y = axis_}; }
  [[nodiscard]] std::vector<double> list(const std::vector<std::int64_t>& pixels) const {
    std::vector<double> points;
    for (const std::int64_t pixel : pixels) {
      const std::int64_t row = pixel / axis_.count;
      points.insert(points.end(),
                    {axis_.start + axis_.step * static_cast<double>(pixel % axis_.count),
                     axis_.start + axis_.step * static_cast<double>(row), 0});
    }
    return points;
  }

 private:
  ImageAxis axis_;
  std::vector<double> frequencies_, positions_, ranges_;
};

/// The direct method's time goes with the pulses, so it is taken on this many and scaled.
std::int64_t timed_pulses(const Device& device) { return device.is_gpu() ? 1024 : 64; }

void compare_methods(const Context& context, Backend backend, std::int64_t edge) {
  Row row{.name = fmt::format("SAR {} {}^2 to {}^2, factorised 1e-3",
                              backend == Backend::gpu ? "GPU" : "CPU", edge, edge),
          .tolerance = radar_tolerance};
  if (!context.wants(row.name)) return;
  BackprojectionOptions options{.tolerance = radar_tolerance, .compute = context.compute};
  options.compute.backend = backend;
  const auto device = open_device(options.compute);
  const Spotlight spotlight(edge);
  const Buffer<Echo> values(*device, random_values<float>(edge * edge, 3));
  const Buffer<Echo> image(*device, edge * edge);
  // These take seconds, so one run stands for all. On a GPU, one before it loads the kernels.
  const auto time = [&](const std::function<void()>& work) {
    if (device->is_gpu()) work();
    return device->time(work);
  };
  const auto pixel_pulses = static_cast<double>(edge * edge * edge);
  {
    Backprojector<float> backprojector(spotlight.aperture(), spotlight.scene(), options,
                                       {.method = BackprojectionMethod::factorised});
    row.ours.execute = time([&] { backprojector.form_image(values.span(), image.span()); });
    row.ours.method = fmt::format("{} pulses merged", backprojector.factorised_pulses());
    row.ours.bytes = backprojector.info().memory_bytes;
  }
  // The exact sum over so many samples would take longer than all the rest. The direct method at
  // 1e-5 stands in for it.
  const std::vector<std::int64_t> sample = sample_outputs(image.size());
  const Buffer<Echo> sums(*device, std::ssize(sample));
  Backprojector<float>(spotlight.aperture(), {.pixels = spotlight.list(sample)},
                       {.tolerance = 1e-5, .oversampling = 3, .compute = options.compute},
                       {.method = BackprojectionMethod::direct})
      .form_image(values.span(), sums.span());
  const std::vector<Echo> reference = sums.download();
  row.ours.error =
      sampled_error(*device, image.data(), sample, {reference.begin(), reference.end()});

  Backprojector<float> direct(spotlight.aperture(), spotlight.scene(), options,
                              {.method = BackprojectionMethod::direct});
  const std::int64_t pulses = timed_pulses(*device);
  const double direct_seconds =
      static_cast<double>(edge) / static_cast<double>(pulses) * time([&] {
        direct.add_pulses((edge - pulses) / 2, values.span().first(pulses * edge), image.span());
      });
  row.figures = {{"direct_seconds", direct_seconds},
                 {"speed_up", direct_seconds / row.ours.execute},
                 {"pixel_pulses_per_second", pixel_pulses / row.ours.execute}};
  context.report(row);
}

void time_projection(const Context& context, Backend backend, std::int64_t edge) {
  Row row{.name = fmt::format("SAR {} {}^2 to {}^2, projection 1e-3",
                              backend == Backend::gpu ? "GPU" : "CPU", edge, edge),
          .tolerance = radar_tolerance};
  if (!context.wants(row.name)) return;
  BackprojectionOptions options{.tolerance = radar_tolerance, .compute = context.compute};
  options.compute.backend = backend;
  const auto device = open_device(options.compute);
  const Spotlight spotlight(edge);
  const std::vector<Echo> pixels = random_values<float>(edge * edge, 3);
  const Buffer<Echo> image(*device, pixels), values(*device, edge * edge);
  Backprojector<float> backprojector(spotlight.aperture(), spotlight.scene(), options,
                                     {.method = BackprojectionMethod::direct});
  row.ours.execute =
      median_seconds(*device, [&] { backprojector.project(image.span(), values.span()); });
  row.ours.bytes = backprojector.info().memory_bytes;

  // The exact sum, for a few frequencies of the first pulse.
  constexpr std::int64_t tones = 8;
  Aperture first = spotlight.aperture();
  first = {
      first.frequencies.first(tones), first.positions.first(3), {}, first.reference_range.first(1)};
  std::vector<std::complex<double>> exact(tones);
  Backprojector<double>(first, spotlight.scene(), {.compute = {.backend = Backend::direct}})
      .project(std::vector<std::complex<double>>(pixels.begin(), pixels.end()), exact);
  row.ours.error = sampled_error(*device, values.data(), sample_outputs(tones), exact);
  row.figures["pixel_pulses_per_second"] =
      static_cast<double>(edge * edge * edge) / row.ours.execute;
  context.report(row);
}

void radar_suite(const Context& context) {
  if (survey_gpus().obstacle.empty()) {
    time_projection(context, Backend::gpu, 1024);
    for (const std::int64_t edge : {4096, 8192, 16384})
      compare_methods(context, Backend::gpu, edge);
  }
  time_projection(context, Backend::cpu, 512);
  for (const std::int64_t edge : {2048, 4096, 16384}) compare_methods(context, Backend::cpu, edge);
}

const SuiteRegistration radar("radar", radar_suite);

}  // namespace
}  // namespace nufft::bench
