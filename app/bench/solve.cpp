// The problems of type 3 and the inverse. docs/inverse.md has their figures.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bench/bench.hpp"
#include "bench/peer.hpp"
#include "solve/inverse.hpp"
#include "transform/type3.hpp"

namespace nufft::bench {
namespace {

using std::numbers::pi;

/// One array per axis, one after another.
template <typename Real>
Points by_axis(const Buffer<Real>& coordinates, int dimensions) {
  const std::int64_t count = coordinates.size() / dimensions;
  Points points = Points::interleaved(coordinates.data(), count, dimensions);
  points.stride = 1;
  for (int axis = 0; axis < dimensions; ++axis)
    points.axes[axis] = coordinates.data() + axis * count;
  return points;
}

template <typename Real>
std::vector<std::complex<double>> sum_at(Device& device, DirectSum<Real, double> sum,
                                         const std::complex<Real>* input,
                                         const std::vector<std::int64_t>& sample) {
  const Buffer<std::int64_t> selection(device, sample);
  const Buffer<std::complex<double>> exact(device, sum.vectors * selection.size());
  sum.selection = selection.data();
  sum.outputs = selection.size();
  sum.input = input;
  sum.output = exact.data();
  sum_directly(device, sum);
  return exact.download();
}

/// Sources fill a period and targets a band of `band` modes on each axis, both off the origin.
template <typename Real>
void measure_type3(const Context& context, int dimensions, double band) {
  constexpr std::int64_t count = 1 << 22;
  constexpr bool is_double = sizeof(Real) == 8;
  Row row{.name = fmt::format("type 3, {}D {}, band {:g}", dimensions,
                              is_double ? "double" : "single", band),
          .tolerance = is_double ? 1e-9 : 1e-5};
  if (!context.wants(row.name)) return;
  const auto device = open_device(context.compute);
  const Buffer<Real> sources(*device, random_numbers<Real>(count * dimensions, 1, 1 - pi, 1 + pi));
  const Buffer<Real> targets(
      *device, random_numbers<Real>(count * dimensions, 2, -0.25 * band, 0.75 * band));
  const Buffer<std::complex<Real>> values(*device, random_values<Real>(count, 3));
  const Buffer<std::complex<Real>> results(*device, count);
  const Options options{.tolerance = row.tolerance, .compute = context.compute};
  const std::vector<std::int64_t> sample = sample_outputs(count);
  const auto exact = sum_at(*device,
                            direct_sum_for<Real, double>(options, by_axis(sources, dimensions),
                                                         by_axis(targets, dimensions)),
                            values.data(), sample);
  const auto error = [&] {
    const double found = sampled_error(*device, results.data(), sample, exact);
    device->zero(results.data(), results.bytes());
    return found;
  };

  {
    const std::int64_t held = device->held_bytes();
    Type3<Real> transform(*device, options);
    row.ours.set_points = median_seconds(*device, [&] {
      transform.set_points(by_axis(sources, dimensions), by_axis(targets, dimensions));
    });
    row.ours.execute =
        median_seconds(*device, [&] { transform.execute(values.data(), results.data(), 1); });
    row.ours.error = error();
    row.ours.bytes = device->peak_bytes() - held;
    const Type3Design& design = transform.design();
    row.ours.method = fmt::format("widths {} and {}, grids {} and {}", design.spreading.width,
                                  design.evaluation.width, design.spreading.axes[0].cells,
                                  design.evaluation.axes[0].cells);
  }

  PeerProblem<Real> peer{.type = 3,
                         .dimensions = dimensions,
                         .tolerance = row.tolerance,
                         .points = count,
                         .targets = count,
                         .values = values.data(),
                         .coefficients = results.data()};
  for (int axis = 0; axis < dimensions; ++axis) {
    peer.coordinates[axis] = sources.data() + axis * count;
    peer.target_coordinates[axis] = targets.data() + axis * count;
  }
  measure_peer(*device, peer, error, row);
  context.report(row);
}

void type3_suite(const Context& context) {
  for (const auto& [dimensions, band] : {std::pair{2, 1024}, {3, 128}}) {
    measure_type3<float>(context, dimensions, band);
    measure_type3<double>(context, dimensions, band);
  }
}

/// Ten iterations over a radial scan of 512 spokes. The time includes the right side. The error is
/// that of the adjoint operator; `residual` shows that both methods take the same steps.
void measure_sense(const Context& context, Toeplitz toeplitz) {
  constexpr std::int64_t side = 320, coils = 32, spokes = 512, samples = 2 * side,
                         count = spokes * samples;
  using Complex = std::complex<float>;
  Row row{.name = fmt::format("CG-SENSE, 320^2, 32 coils, 10 iterations{}",
                              toeplitz == Toeplitz::never ? ", no Toeplitz" : ""),
          .tolerance = 1e-4};
  if (!context.wants(row.name)) return;
  std::vector<float> radial(2 * count);
  for (std::int64_t point = 0; point < count; ++point) {
    const std::int64_t spoke = point / samples;
    const double radius = 2 * pi * static_cast<double>(point % samples) / samples - pi;
    radial[point] = static_cast<float>(radius * std::cos(pi * static_cast<double>(spoke) / spokes));
    radial[count + point] =
        static_cast<float>(radius * std::sin(pi * static_cast<double>(spoke) / spokes));
  }
  const auto device = open_device(context.compute);
  const Buffer<float> points(*device, radial);
  const std::vector<Complex> maps = random_values<float>(coils * side * side, 4);
  const Buffer<Complex> values(*device, random_values<float>(coils * count, 5));
  const Buffer<Complex> image(*device, side * side);
  const std::int64_t held = device->held_bytes();

  const Options options{
      .modes = {side, side}, .tolerance = row.tolerance, .compute = context.compute};
  Inverse<float> inverse(*device, options, {.iterations = 10, .residual = 0, .toeplitz = toeplitz});
  inverse.encoding().set_coil_maps(maps);
  row.ours.set_points = median_seconds(*device, [&] {
    inverse.encoding().set_points(by_axis(points, 2));
    inverse.prepare(1);
  });
  SolverReport report;
  row.ours.execute =
      median_seconds(*device, [&] { report = inverse.solve(values.data(), image.data(), 1); });
  row.ours.bytes = device->peak_bytes() - held;
  row.ours.method =
      fmt::format("{}, residual {:.3e} after {}", report.toeplitz ? "Toeplitz" : "two transforms",
                  report.residual, report.iterations);
  row.figures["residual"] = report.residual;

  const std::vector<std::int64_t> sample = sample_outputs(image.size());
  auto sum = direct_sum_for<float, double>(options, by_axis(points, 2));
  sum.vectors = coils;
  const auto coil_images = sum_at(*device, sum, values.data(), sample);
  std::vector<std::complex<double>> exact(sample.size());
  for (std::size_t index = 0; index < coil_images.size(); ++index) {
    const std::size_t pixel = index % sample.size();
    exact[pixel] += std::conj(std::complex<double>(
                        maps[index / sample.size() * image.size() + sample[pixel]])) *
                    coil_images[index];
  }
  inverse.encoding().adjoint(values.data(), image.data(), 1);
  row.ours.error = sampled_error(*device, image.data(), sample, exact);
  context.report(row);
}

void inverse_suite(const Context& context) {
  for (const Toeplitz toeplitz : {Toeplitz::automatic, Toeplitz::never})
    measure_sense(context, toeplitz);
}

const SuiteRegistration type3("type3", type3_suite);
const SuiteRegistration inverse("inverse", inverse_suite);

}  // namespace
}  // namespace nufft::bench
