// kbnufft._core: the library over dense arrays. The Python code around it finds shapes, types and
// streams; here the GIL is released and the work is done.

#include <fmt/format.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <variant>

#include "bindings/python/settings.hpp"
#include "core/build_info.hpp"
#include "nufft/density.hpp"
#include "nufft/i0.hpp"
#include "nufft/plan.hpp"
#include "nufft/type3.hpp"

namespace nufft::python {
namespace {

namespace nb = nanobind;

using Input = nb::ndarray<nb::ro, nb::c_contig>;
using Output = nb::ndarray<nb::c_contig>;

template <typename T, typename Array>
std::span<T> numbers(const Array& array) {
  if (!array.is_valid()) return {};
  if (array.dtype() != nb::dtype<std::remove_const_t<T>>())
    throw std::logic_error("an array has another type than the plan");
  return {static_cast<T*>(array.data()), array.size()};
}

/// Calls `work` with a float or a double, whichever the array's numbers are made of.
template <typename Work>
void in_precision_of(const Output& array, Work work) {
  const bool is_double =
      array.dtype() == nb::dtype<double>() || array.dtype() == nb::dtype<std::complex<double>>();
  const nb::gil_scoped_release released;
  is_double ? work(double{}) : work(float{});
}

/// From [sets, count, dimensions].
Points points_of(const Input& array) {
  const auto view = [&](auto coordinates) {
    const std::int64_t* shape = array.shape_ptr();
    return Points::interleaved(coordinates.data(), shape[1], static_cast<int>(shape[2]), shape[0]);
  };
  return array.dtype() == nb::dtype<float>() ? view(numbers<const float>(array))
                                             : view(numbers<const double>(array));
}

void require_apart(const Input& input, const Output& out) {
  const auto first = reinterpret_cast<std::uintptr_t>(input.data());
  const auto second = reinterpret_cast<std::uintptr_t>(out.data());
  if (first < second + out.nbytes() && second < first + input.nbytes()) {
    throw InputError("out shares memory with the input");
  }
}

void* stream_of(std::uintptr_t handle) { return std::bit_cast<void*>(handle); }

Options all_options(nb::dict& given, std::uintptr_t stream) {
  Options options = take_options(given);
  require_all_taken(given);
  options.compute.stream = stream_of(stream);
  return options;
}

class AnyPlan {
 public:
  AnyPlan(nb::dict given, bool is_double, std::uintptr_t stream)
      : typed_(make(all_options(given, stream), is_double)) {}

  void set_stream(std::uintptr_t stream) {
    visit([&](auto& plan) { plan.set_stream(stream_of(stream)); });
  }

  void set_points(const Input& points, const Input& weights) {
    visit([&]<typename Real>(Plan<Real>& plan) {
      plan.set_points(points_of(points));
      if (weights.is_valid()) plan.set_weights(numbers<const Real>(weights));
    });
  }

  void execute(bool is_type1, const Input& input, const Output& out) {
    require_apart(input, out);
    visit([&]<typename Real>(Plan<Real>& plan) {
      (plan.*(is_type1 ? &Plan<Real>::type1 : &Plan<Real>::type2))(
          numbers<const std::complex<Real>>(input), numbers<std::complex<Real>>(out));
    });
  }

 private:
  using Typed = std::variant<Plan<float>, Plan<double>>;

  static Typed make(const Options& options, bool is_double) {
    const nb::gil_scoped_release released;
    return is_double ? Typed(Plan<double>(options)) : Typed(Plan<float>(options));
  }

  template <typename Work>
  void visit(Work work) {
    const nb::gil_scoped_release released;
    std::visit(work, typed_);
  }

  Typed typed_;
};

void type3(nb::dict given, std::uintptr_t stream, const Input& points, const Input& targets,
           const Input& weights, const Input& values, const Output& out) {
  const Options options = all_options(given, stream);
  in_precision_of(out, [&]<typename Real>(Real) {
    Type3Plan<Real> plan(options);
    plan.set_points(points_of(points), points_of(targets));
    plan.set_weights(numbers<const Real>(weights));
    plan.execute(numbers<const std::complex<Real>>(values), numbers<std::complex<Real>>(out));
  });
}

void density_weights(nb::dict given, std::uintptr_t stream, const Input& points,
                     const Output& out) {
  const Options options = all_options(given, stream);
  in_precision_of(out, [&]<typename Real>(Real) {
    estimate_density_weights(options, points_of(points), numbers<Real>(out));
  });
}

/// Returns a warning, or an empty text; so does `backproject`.
nb::str inverse(nb::dict given, std::uintptr_t stream, const Input& points, const Input& weights,
                const Input& coil_maps, const Input& values, const Output& out) {
  const SolverOptions solver = take_solver_options(given);
  const Options options = all_options(given, stream);
  SolverReport report;
  in_precision_of(out, [&]<typename Real>(Real) {
    using Complex = std::complex<Real>;
    InversePlan<Real> plan(options, solver);
    plan.set_coil_maps(numbers<const Complex>(coil_maps));
    plan.set_points(points_of(points));
    plan.set_weights(numbers<const Real>(weights));
    report = plan.solve(numbers<const Complex>(values), numbers<Complex>(out));
  });
  if (report.converged || solver.residual == 0) return nb::str("");
  return nb::str(fmt::format("stopped after {} iterations at residual {:.2g}, short of {:.2g}",
                             report.iterations, report.residual, solver.residual)
                     .c_str());
}

nb::str backproject(nb::dict given, std::uintptr_t stream, const nb::dict& geometry,
                    const Input& values, const Output& out) {
  BackprojectionOptions options = take_backprojection_options(given);
  options.compute.stream = stream_of(stream);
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
  if (!info.ambiguous) return nb::str("");
  return nb::str(
      fmt::format(
          "some pixels lie beyond the unambiguous range of {:.4g} m, where the image repeats",
          info.unambiguous_range)
          .c_str());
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
  nb::register_exception_translator(translate_error);
  module.attr("version") = version_text;
  const nb::arg plain;
  // Never converted: that would fill, or read, a copy that nobody has asked for.
  const auto array = nb::arg().noconvert();
  const auto optional = nb::arg().noconvert().none();
  nb::class_<AnyPlan>(module, "Plan")
      .def(nb::init<nb::dict, bool, std::uintptr_t>())
      .def("set_stream", &AnyPlan::set_stream)
      .def("set_points", &AnyPlan::set_points, array, optional)
      .def("execute", &AnyPlan::execute, plain, array, array);
  module.def("type3", type3, plain, plain, array, array, optional, array, array);
  module.def("density_weights", density_weights, plain, plain, array, array);
  module.def("inverse", inverse, plain, plain, array, optional, optional, array, array);
  module.def("backproject", backproject, plain, plain, plain, array, array);
  module.def("i0", bessel, array, array);
}

}  // namespace
}  // namespace nufft::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro fixes the signature.
NB_MODULE(_core, module) { nufft::python::define(module); }
