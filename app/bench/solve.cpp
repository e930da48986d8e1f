// The problems of type 3 and the inverse. docs/inverse.md has their figures.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bench/bench.hpp"
#include "bench/peer.hpp"
#include "fields/mri/library/encoding.hpp"
#include "operator/exact_sum.hpp"
#include "solve/conjugate_gradients.hpp"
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
  auto sum = direct_sum_for<Real, double>(options, by_axis(sources, dimensions),
                                          by_axis(targets, dimensions));
  sum.input = values.data();
  const Numbers exact = sum_at(*device, sum, sample);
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

/// Ten iterations over a radial scan of 512 spokes. The time includes the right-hand side. The
/// error is that of the adjoint operator; `residual` shows that both methods take the same steps.
void measure_sense(const Context& context, Toeplitz toeplitz) {
  constexpr std::int64_t edge = 320, coils = 32, spokes = 512, samples = 2 * edge,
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
  const std::vector<Complex> maps = random_values<float>(coils * edge * edge, 4);
  const Buffer<Complex> values(*device, random_values<float>(coils * count, 5));
  const Buffer<Complex> image(*device, edge * edge);
  const std::int64_t held = device->held_bytes();

  const Options options{
      .modes = {edge, edge}, .tolerance = row.tolerance, .compute = context.compute};
  const SolverOptions solver_options{.iterations = 10, .residual = 0, .toeplitz = toeplitz};
  Encoding<float> encoding(*device, options, solver_options);
  ConjugateGradients solver(*device, solver_options);
  encoding.set_coil_maps(maps);
  row.ours.set_points = median_seconds(*device, [&] {
    encoding.set_points(by_axis(points, 2));
    solver.prepare(encoding, 1);
  });
  SolverReport report;
  row.ours.execute = median_seconds(
      *device, [&] { report = solver.solve(encoding, values.data(), image.data(), 1); });
  row.ours.bytes = device->peak_bytes() - held;
  row.ours.method = fmt::format("{}, residual {:.3e} after {}",
                                encoding.design().toeplitz ? "Toeplitz" : "two transforms",
                                report.residual, report.iterations);
  row.figures["residual"] = report.residual;

  const std::vector<std::int64_t> sample = sample_outputs(image.size());
  const std::vector<Complex> stored = values.download();
  const Numbers exact =
      encoding.exact(Direction::adjoint, Numbers(stored.begin(), stored.end()), 1, sample);
  encoding.adjoint(values.data(), image.data(), 1);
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
