// kbnufft._core: the library over dense arrays. The Python code around it finds shapes, types and
// streams; here the GIL is released and the work is done.

#include <algorithm>

#include "bindings/python/calls.hpp"
#include "bindings/python/settings.hpp"
#include "core/build_info.hpp"
#include "nufft/density.hpp"
#include "nufft/i0.hpp"

namespace nufft::python {
namespace {

void density_weights(nb::dict given, std::uintptr_t stream, const Input& points,
                     const Output& out) {
  const Options options = take_all_options(given, pointer_at(stream));
  in_precision_of(out, [&]<typename Real>(Real) {
    estimate_density_weights(options, points_of(points), numbers<Real>(out));
  });
}

/// Returns (skipped pulses, skipped pixels, whether the image repeats, the unambiguous range).
nb::tuple backproject(nb::dict given, std::uintptr_t stream, const nb::dict& geometry,
                      const Input& values, const Output& out) {
  BackprojectionOptions options = take_backprojection_options(given);
  options.compute.stream = pointer_at(stream);
  Scene scene = take_scene(given);
  require_all_taken(given);
  const auto host = [&](const char* key) {
    // The dictionary keeps the array, which is used as it is.
    return numbers<const double>(geometry.contains(key) ? nb::cast<Input>(geometry[key], false)
                                                        : Input());
  };
  scene.heights = host("heights");
  scene.pixels = host("pixels");
  const Aperture aperture{host("frequencies"),        host("positions"),
                          host("receiver_positions"), host("reference_range"),
                          host("range_correction"),   host("phase_correction")};
  BackprojectionInfo info;
  in_precision_of(out, [&]<typename Real>(Real) {
    Backprojector<Real> backprojector(aperture, scene, options);
    backprojector.form_image(numbers<const std::complex<Real>>(values),
                             numbers<std::complex<Real>>(out));
    info = backprojector.info();
  });
  return nb::make_tuple(info.skipped_pulses, info.skipped_pixels, info.ambiguous,
                        info.unambiguous_range);
}

void bessel(const Input& arguments, const Output& out) {
  in_precision_of(out, [&]<typename Real>(Real) {
    std::ranges::transform(numbers<const Real>(arguments), numbers<Real>(out).begin(),
                           [](Real x) { return i0(x); });
  });
}

void translate_error(const std::exception_ptr& error, void*) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError& input) {
    PyErr_SetString(PyExc_ValueError, input.what());
  } catch (const ResourceError& resource) {
    PyErr_SetString(PyExc_MemoryError, resource.what());
  }
}

void define(nb::module_& module) {
  // Frameworks keep plans alive to the end of the process, which is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("version") = version_text;
  module.attr("built_with_cuda") = built_with_cuda;
  const auto plain = plain_argument;
  const auto array = array_argument;
  module.def("density_weights", density_weights, plain, plain, array, array);
  module.def("backproject", backproject, plain, plain, plain, array, array);
  module.def("i0", bessel, array, array);
  define_plans(module);
  define_astronomy(module);
  define_finufft(module);
  define_xla(module);
  define_mri(module);
}

}  // namespace
}  // namespace nufft::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro fixes the signature.
NB_MODULE(_core, module) { nufft::python::define(module); }
