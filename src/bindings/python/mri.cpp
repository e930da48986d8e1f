// The estimates of nufft/mri.hpp, over NumPy arrays.

#include "nufft/mri.hpp"

#include <nanobind/stl/array.h>

#include <algorithm>

#include "bindings/python/calls.hpp"
#include "bindings/python/settings.hpp"

namespace nufft::python {
namespace {

void coil_maps(nb::dict given, const Input& points, const Input& values, const Input& weights,
               const Output& out) {
  const Options options = take_all_options(given, nullptr);
  in_precision_of(out, [&]<typename Real>(Real) {
    estimate_coil_maps(options, points_of(points), numbers<const std::complex<Real>>(values),
                       numbers<const Real>(weights), numbers<std::complex<Real>>(out));
  });
}

/// `out` is [virtual coils, coils].
void coil_mixing(const Input& noise, const Input& values, std::int64_t virtual_coils,
                 const Output& out) {
  using Complex = std::complex<double>;
  const WithoutGil unlocked;
  std::ranges::copy(estimate_coil_mixing(out.shape_ptr()[1], numbers<const Complex>(noise),
                                         numbers<const Complex>(values), virtual_coils),
                    numbers<Complex>(out).begin());
}

auto gradient_delays(nb::dict given, const Input& points, std::int64_t samples,
                     const Input& values) {
  const Options options = take_all_options(given, nullptr);
  const WithoutGil unlocked;
  return estimate_gradient_delays(options, points_of(points), samples,
                                  numbers<const std::complex<float>>(values));
}

}  // namespace

void define_mri(nb::module_& module) {
  const auto plain = plain_argument;
  const auto array = array_argument;
  module.def("coil_maps", coil_maps, plain, array, array, optional_argument, array);
  module.def("coil_mixing", coil_mixing, optional_argument, array, plain, array);
  module.def("gradient_delays", gradient_delays, plain, array, plain, array);
}

}  // namespace nufft::python
