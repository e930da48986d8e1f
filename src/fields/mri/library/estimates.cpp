// The functions of nufft/mri.hpp.

#include <fmt/format.h>

#include <algorithm>

#include "backend/direct_sum.hpp"
#include "fields/mri/library/coil_mixing.hpp"
#include "fields/mri/library/espirit.hpp"
#include "fields/mri/library/gradient_delay.hpp"
#include "nufft/mri.hpp"
#include "plan/planner.hpp"
#include "transform/device_points.hpp"
#include "transform/staging.hpp"

namespace nufft {
namespace {

/// Returns the number of coils.
std::int64_t validate_scan(const Options& options, const Points& points, std::int64_t values) {
  validate(options, true);
  validate_points(points, options);
  const std::int64_t each = points.sets * points.count;
  if (each > 0 && values > 0 && values % each == 0) return values / each;
  throw InputError(
      fmt::format("values has {} numbers, and must be [sets, coils, points] = [{}, coils, {}]",
                  values, points.sets, points.count));
}

template <typename Real>
std::vector<mri::SampleSource> sources_over(const Points& points,
                                            std::span<const std::complex<Real>> values,
                                            std::span<const Real> weights, std::int64_t coils) {
  std::vector<mri::SampleSource> sources(points.sets);
  for (std::int64_t set = 0; set < points.sets; ++set) {
    const std::int64_t start = set * points.count;
    mri::SampleSource& source = sources[set];
    source.count = points.count;
    source.read_points = [=](std::int64_t first, std::int64_t count, double* to) {
      for (std::int64_t point = start + first; point < start + first + count; ++point) {
        for (int axis = 0; axis < points.dimensions; ++axis)
          *to++ = coordinate_of(points, point, axis);
      }
    };
    source.read_values = [=](std::int64_t first, std::int64_t count, std::complex<float>* to) {
      for (std::int64_t coil = 0; coil < coils; ++coil)
        to = std::copy_n(&values[start * coils + coil * points.count + first], count, to);
    };
    if (weights.empty()) continue;
    source.read_weights = [=](std::int64_t first, std::int64_t count, double* to) {
      std::copy_n(&weights[start + first], count, to);
    };
  }
  return sources;
}

}  // namespace

template <Precision Real>
void estimate_coil_maps(const Options& options, const Points& points,
                        std::span<const std::complex<Real>> values, std::span<const Real> weights,
                        std::span<std::complex<Real>> maps) {
  const std::int64_t coils = validate_scan(options, points, std::ssize(values));
  if (std::ssize(maps) != coils * checked_product(options.modes, "the modes")) {
    throw InputError(fmt::format("maps has room for {} numbers, but there are {} coils of {} modes",
                                 maps.size(), coils, format_shape(options.modes)));
  }
  if (!weights.empty() && std::ssize(weights) != points.sets * points.count)
    throw InputError(fmt::format("there are {} weights for {} points", weights.size(),
                                 points.sets * points.count));
  mri::Centre centre = mri::calibration_centre(options, coils);
  mri::gather(centre, sources_over(points, values, weights, coils), options);
  const auto device = open_device(options.compute);
  mri::MapInterpolator<Real> interpolator(*device,
                                          mri::estimate_coarse_maps(*device, centre, options.modes),
                                          options.modes, options.mode_order);
  Staging<std::complex<Real>> staging(*device);
  interpolator.write(0, coils, staging.output(maps));
  staging.deliver();
  device->wait();
}

std::vector<std::complex<double>> estimate_coil_mixing(std::int64_t coils,
                                                       std::span<const std::complex<double>> noise,
                                                       std::span<const std::complex<double>> values,
                                                       std::int64_t virtual_coils) {
  if (coils < 1 || std::ssize(noise) % coils != 0 || std::ssize(values) % coils != 0)
    throw InputError(
        fmt::format("the noise and the values must each be [{} coils, samples]", coils));
  const auto covariance_of = [&](std::span<const std::complex<double>> samples) {
    mri::CoilCovariance covariance(coils);
    covariance.add(samples);
    return covariance;
  };
  mri::CoilMixing mixing = noise.empty() ? mri::CoilMixing::identity(coils)
                                         : mri::CoilMixing::whitening(covariance_of(noise));
  if (virtual_coils != 0) mixing = mixing.compressed(covariance_of(values), virtual_coils);
  return mixing.forward.numbers;
}

template <Precision Real>
mri::Delays estimate_gradient_delays(const Options& options, const Points& points,
                                     std::int64_t samples,
                                     std::span<const std::complex<Real>> values) {
  const std::int64_t coils = validate_scan(options, points, std::ssize(values));
  if (samples < 1 || points.count % samples != 0)
    throw InputError(fmt::format("{} points are no whole number of spokes of {} samples",
                                 points.count, samples));
  const auto host = open_device({.backend = Backend::cpu, .threads = options.compute.threads});
  return mri::estimate_delays(*host, sources_over<Real>(points, values, {}, coils), samples, coils,
                              options);
}

template void estimate_coil_maps(const Options&, const Points&,
                                 std::span<const std::complex<float>>, std::span<const float>,
                                 std::span<std::complex<float>>);
template void estimate_coil_maps(const Options&, const Points&,
                                 std::span<const std::complex<double>>, std::span<const double>,
                                 std::span<std::complex<double>>);
template mri::Delays estimate_gradient_delays(const Options&, const Points&, std::int64_t,
                                              std::span<const std::complex<float>>);
template mri::Delays estimate_gradient_delays(const Options&, const Points&, std::int64_t,
                                              std::span<const std::complex<double>>);

}  // namespace nufft
