// kbnufft._core: the library over dense arrays. The Python code around it finds shapes, types and
// streams; here the GIL is released and the work is done.

#include <nanobind/stl/unique_ptr.h>

#include <algorithm>

#include "backend/comparison.hpp"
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

void bessel(const Input& arguments, const Output& out) {
  in_precision_of(out, [&]<typename Real>(Real) {
    std::ranges::transform(numbers<const Real>(arguments), numbers<Real>(out).begin(),
                           [](Real x) { return i0(x); });
  });
}

/// Arrays and streams are given by their addresses.
void define_comparison([[maybe_unused]] nb::module_& module) {
  if constexpr (built_with_cuda) {
    using cuda::Comparison;
    nb::class_<Comparison>(module, "Comparison")
        .def("start",
             [](Comparison& self, std::uintptr_t left, std::uintptr_t right, std::int64_t words,
                std::uintptr_t stream) {
               self.start(pointer_at(left), pointer_at(right), words, pointer_at(stream));
             })
        .def("are_equal", &Comparison::are_equal, nb::call_guard<nb::gil_scoped_release>());
    module.def("make_comparison", cuda::make_comparison);
  }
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
  module.def("i0", bessel, array, array);
  define_comparison(module);
  define_plans(module);
  define_astronomy(module);
  define_finufft(module);
  define_xla(module);
  define_mri(module);
  define_radar(module);
}

}  // namespace
}  // namespace nufft::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro fixes the signature.
NB_MODULE(_core, module) { nufft::python::define(module); }
