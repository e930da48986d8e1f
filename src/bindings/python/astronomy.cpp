// The calls behind kbnufft.radio and kbnufft.series.

#include <algorithm>

#include "bindings/python/calls.hpp"
#include "bindings/python/settings.hpp"
#include "fields/series/library/curves.hpp"
#include "operator/vectors.hpp"

namespace nufft::python {
namespace {

/// The size is that of the last two axes of `image`.
radio::ImagingOptions all_imaging_options(nb::dict& given, std::uintptr_t stream,
                                          const auto& image) {
  radio::ImagingOptions options = take_imaging_options(given);
  require_all_taken(given);
  std::copy_n(image.shape_ptr() + image.ndim() - 2, 2, options.size.begin());
  options.compute.stream = pointer_at(stream);
  options.borrows_uvw = true;
  return options;
}

/// Predicts where `out` is complex, and else forms the dirty image.
void sky_transform(nb::dict given, std::uintptr_t stream, const Input& uvw,
                   const Input& frequencies, const Input& weights, const Input& source,
                   const Output& out) {
  const bool predicts = out.dtype().code == nb::dtype<std::complex<float>>().code;
  const radio::ImagingOptions options = predicts ? all_imaging_options(given, stream, source)
                                                 : all_imaging_options(given, stream, out);
  in_precision_of(out, [&]<typename Real>(Real) {
    radio::Interferometer<Real> array(numbers<const double>(uvw),
                                      numbers<const double>(frequencies), options);
    if (predicts)
      return array.predict(numbers<const Real>(source), numbers<std::complex<Real>>(out));
    array.set_weights(numbers<const Real>(weights));
    array.dirty_image(numbers<const std::complex<Real>>(source), numbers<Real>(out));
  });
}

/// Fills [4, ny, nx] in host memory. Returns (the beam, the iterations, why they stopped).
nb::tuple clean_sky(nb::dict given, std::uintptr_t stream, const Input& uvw,
                    const Input& frequencies, const Input& weights, const Input& values,
                    const Input& mask, const Output& out) {
  radio::CleanOptions how = take_clean_options(given);
  const radio::ImagingOptions options = all_imaging_options(given, stream, out);
  how.mask.assign(numbers<const double>(mask).begin(), numbers<const double>(mask).end());
  radio::Beam beam;
  std::int64_t iterations = 0;
  int stop = 0;
  in_precision_of(out, [&]<typename Real>(Real) {
    radio::Interferometer<Real> array(numbers<const double>(uvw),
                                      numbers<const double>(frequencies), options);
    array.set_weights(numbers<const Real>(weights));
    const radio::Cleaned<Real> cleaned =
        array.clean(numbers<const std::complex<Real>>(values), how);
    Real* next = numbers<Real>(out).data();
    for (const auto* image :
         {&cleaned.restored, &cleaned.model, &cleaned.residual, &cleaned.point_spread})
      next = std::ranges::copy(*image, next).out;
    beam = cleaned.beam;
    iterations = cleaned.iterations;
    stop = static_cast<int>(cleaned.stop);
  });
  return nb::make_tuple(nb::make_tuple(beam.major, beam.minor, beam.angle), iterations, stop);
}

series::LightCurves curves_of(const Input& times, const Input& values, const Input& errors,
                              const Input& offsets) {
  return {numbers<const double>(times), numbers<const double>(values),
          numbers<const double>(errors), numbers<const std::int64_t>(offsets)};
}

void periodogram(nb::dict given, std::uintptr_t stream, const Input& times, const Input& values,
                 const Input& errors, const Input& offsets, const Output& out) {
  series::PeriodogramOptions options = take_periodogram_options(given);
  require_all_taken(given);
  options.compute.stream = pointer_at(stream);
  in_precision_of(out, [&]<typename Real>(Real) {
    series::Periodogram<Real>(options).power(curves_of(times, values, errors, offsets),
                                             numbers<Real>(out));
  });
}

/// Fills [curves, peaks, 3] with the members of each peak.
void periodogram_peaks(nb::dict given, bool is_double, const Input& times, const Input& values,
                       const Input& errors, const Input& offsets, const Output& out) {
  const series::PeriodogramOptions options = take_periodogram_options(given);
  require_all_taken(given);
  const WithoutGil unlocked;
  with_precision(is_double, [&]<typename Real>(Real) {
    double* next = numbers<double>(out).data();
    for (const auto& [frequency, power, false_alarm] : series::Periodogram<Real>(options).peaks(
             curves_of(times, values, errors, offsets), out.shape_ptr()[1])) {
      for (const double member : {frequency, power, false_alarm}) *next++ = member;
    }
  });
}

nb::tuple grid_for_periods(double span, double min_period, double max_period, double oversampling) {
  const auto [start, step, count] =
      series::grid_for_periods(span, min_period, max_period, oversampling);
  return nb::make_tuple(start, step, count);
}

}  // namespace

void define_astronomy(nb::module_& module) {
  const auto plain = plain_argument;
  const auto array = array_argument;
  const auto optional = optional_argument;
  module.def("sky_transform", sky_transform, plain, plain, array, array, optional, array, array);
  module.def("clean", clean_sky, plain, plain, array, array, optional, array, optional, array);
  module.def("periodogram", periodogram, plain, plain, array, array, optional, array, array);
  module.def("periodogram_peaks", periodogram_peaks, plain, plain, array, array, optional, array,
             array);
  module.def("grid_for_periods", grid_for_periods);
}

}  // namespace nufft::python
