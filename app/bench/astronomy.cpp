// The suites "radio" and "periodogram". scripts/compare_astronomy.py times the peers on the same
// problems.

#include <fmt/format.h>

#include <numbers>

#include "bench/bench.hpp"
#include "core/stopwatch.hpp"
#include "fields/radio/library/exact.hpp"
#include "fields/radio/simulation.hpp"
#include "fields/series/library/curves.hpp"
#include "nufft/radio.hpp"

namespace nufft::bench {
namespace {

/// An array of 64 antennas within 4 km, in 64 channels near 1 GHz, with pixels that just sample its
/// longest baselines.
struct Snapshot {
  Snapshot(std::int64_t edge, std::int64_t times)
      : uvw(radio::simulate_baselines(64, times, 4000, -45)) {
    for (int channel = 0; channel < 64; ++channel) frequencies.push_back(1e9 + 2e6 * channel);
    coverage = {.uvw = uvw, .frequencies = frequencies, .channels = 64};
    sky = {edge, edge, 0.45 / radio::reach_of(coverage).along_axis};
  }

  std::vector<double> uvw, frequencies;
  radio::Coverage coverage;
  radio::SkyGrid sky;
};

/// A CPU takes seconds, so it gets one run.
double seconds_of(Device& device, const std::function<void()>& work) {
  const auto waited = [&] {
    work();
    device.wait();
  };
  if (device.is_gpu()) return median_wall_seconds(waited);
  const Stopwatch watch;
  waited();
  return watch.seconds();
}

template <typename Real>
void measure_imaging(const Context& context, std::int64_t edge, std::int64_t times,
                     double tolerance) {
  const std::string name = fmt::format("{}^2, {:.0e} visibilities, {} {:.0e}", edge,
                                       static_cast<double>(times * 2016 * 64),
                                       sizeof(Real) == 8 ? "double" : "single", tolerance);
  if (!context.wants(name)) return;
  const Snapshot snapshot(edge, times);
  const std::int64_t samples = snapshot.coverage.samples();
  const auto device = open_device(context.compute);
  const auto host = open_device({.backend = Backend::cpu});
  const Buffer<std::complex<Real>> values(*device, samples);
  const Buffer<Real> image(*device, edge * edge);
  std::vector<Real> model(image.size());
  for (const std::int64_t pixel : sample_outputs(image.size())) model[pixel] = 1;
  const Buffer<Real> sources(*device, model);

  const radio::ImagingOptions options{.size = {edge, edge},
                                      .pixel = snapshot.sky.pixel,
                                      .tolerance = tolerance,
                                      .compute = context.compute};
  const auto make = [&] {
    return radio::Interferometer<Real>(snapshot.uvw, snapshot.frequencies, options);
  };
  const auto report = [&](const char* direction, const auto& apply, const auto& error) {
    Row row{.name = fmt::format("{}, {}", name, direction), .tolerance = tolerance};
    std::optional<radio::Interferometer<Real>> array;
    const Stopwatch whole;
    apply(array.emplace(make()));
    device->wait();
    row.ours.plan = row.ours.execute = whole.seconds();
    if (device->is_gpu()) {
      row.ours.plan = seconds_of(*device, [&] { apply(array.emplace(make())); });
      row.ours.execute = seconds_of(*device, [&] { apply(*array); });
    }
    const radio::ImagingInfo info = array->info();
    row.ours.method = fmt::format("width {}, grid {}, {} planes of width {}", info.width,
                                  info.fine_grid[0], info.planes, info.plane_width);
    row.ours.bytes = info.memory_bytes;
    row.ours.error = error();
    context.report(row);
  };
  const radio::WeightedCoverage<Real> all{snapshot.coverage};
  report(
      "predict", [&](auto& array) { array.predict(sources.span(), values.span()); },
      [&] {
        const Indices chosen = sample_outputs(samples);
        return sampled_error(
            *device, values.data(), chosen,
            radio::exact_samples(*host, snapshot.sky, all,
                                 radio::Pixels<const Real>{model.data(), 1}, chosen));
      });
  report(
      "dirty image", [&](auto& array) { array.dirty_image(values.span(), image.span()); },
      [&] {
        Indices chosen = sample_outputs(image.size());
        chosen.resize(8);  // Each costs a term for every sample.
        const Numbers exact =
            radio::exact_pixels(*host, snapshot.sky, all, values.download().data(), chosen);
        const std::vector<Real> pixels = image.download();
        double difference = 0, norm = 0;
        for (std::size_t index = 0; index < chosen.size(); ++index) {
          const double expected = exact[index].real() / static_cast<double>(samples);
          difference += std::pow(pixels[chosen[index]] - expected, 2);
          norm += expected * expected;
        }
        return std::sqrt(difference / norm);
      });
}

void radio_suite(const Context& context) {
  measure_imaging<float>(context, 2048, 20, 1e-4);
  for (const std::int64_t edge : {4096, 8192}) {
    for (const std::int64_t times : {78, 775}) measure_imaging<float>(context, edge, times, 1e-4);
  }
  measure_imaging<double>(context, 4096, 78, 1e-9);
}

/// Curves of 50 to 1000 points within 1000 days, at 100,000 frequencies.
template <typename Real>
void measure_periodogram(const Context& context, std::int64_t count, double tolerance) {
  Row row{.name = fmt::format("{} curves, {} {:.0e}", count,
                              sizeof(Real) == 8 ? "double" : "single", tolerance),
          .tolerance = tolerance};
  if (!context.wants(row.name)) return;
  std::vector<std::int64_t> offsets{0};
  for (const double points : random_numbers<double>(count, 1, 50, 1000))
    offsets.push_back(offsets.back() + std::llround(points));
  const auto times = random_numbers<double>(offsets.back(), 2, 2459000, 2460000);
  const auto errors = random_numbers<double>(offsets.back(), 3, 0.5, 1.5);
  auto values = random_numbers<double>(offsets.back(), 4, -1, 1);
  for (std::size_t point = 0; point < values.size(); ++point)
    values[point] += std::sin(11 * times[point]);
  const series::LightCurves curves{times, values, errors, offsets};
  constexpr series::FrequencyGrid grid{1e-3, 2e-4, 100'000};

  const auto device = open_device(context.compute);
  const Buffer<Real> power(*device, count * grid.count);
  row.ours.plan = row.ours.execute = seconds_of(*device, [&] {
    series::Periodogram<Real>({grid, tolerance, context.compute}).power(curves, power.span());
  });
  std::vector<Real> last(grid.count);
  device->copy(last.data(), power.data() + (count - 1) * grid.count,
               grid.count * std::int64_t{sizeof(Real)});
  device->wait();
  const series::Curve curve = series::curve_at(curves, count - 1);
  std::vector<series::Epoch> epochs(curve.size());
  series::fill_epochs(curve, grid, epochs);
  for (const std::int64_t index : sample_outputs(grid.count))
    row.ours.error =
        std::max(row.ours.error,
                 std::fabs(last[index] - series::fit_exactly(epochs.data(), curve.size(), index)));
  context.report(row);
}

void periodogram_suite(const Context& context) {
  const std::int64_t count = open_device(context.compute)->is_gpu() ? 10'000 : 200;
  measure_periodogram<float>(context, count, 1e-5);
  measure_periodogram<double>(context, count, 1e-9);
}

const SuiteRegistration radio_registration("radio", radio_suite);
const SuiteRegistration periodogram_registration("periodogram", periodogram_suite);

}  // namespace
}  // namespace nufft::bench
