// The library's plans, each in the precision that Python picks.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <variant>

#include "bindings/python/calls.hpp"
#include "bindings/python/settings.hpp"
#include "nufft/ragged.hpp"
#include "nufft/real.hpp"
#include "nufft/type3.hpp"

namespace nufft::python {
namespace {

void require_apart(const Input& input, const Output& out) {
  const auto first = reinterpret_cast<std::uintptr_t>(input.data());
  const auto second = reinterpret_cast<std::uintptr_t>(out.data());
  if (first < second + out.nbytes() && second < first + input.nbytes()) {
    throw InputError("out shares memory with the input");
  }
}

template <template <typename> class Typed>
class AnyPlan {
 public:
  template <typename... Arguments>
  explicit AnyPlan(bool is_double, const Arguments&... arguments)
      : typed_(make(is_double, arguments...)) {}

  template <typename Work>
  void visit(Work work) {
    const WithoutGil unlocked;
    std::visit(work, typed_);
  }

  /// Calls `work(plan, input, out)` with the arrays as spans of the plan's complex numbers.
  template <typename Work>
  void apply(const Input& input, const Output& out, Work work) {
    require_apart(input, out);
    visit([&]<typename Real>(Typed<Real>& plan) {
      work(plan, numbers<const std::complex<Real>>(input), numbers<std::complex<Real>>(out));
    });
  }

  SolverReport report;  ///< Of an inverse's last solve.

 private:
  using Either = std::variant<Typed<float>, Typed<double>>;

  template <typename... Arguments>
  static Either make(bool is_double, const Arguments&... arguments) {
    const WithoutGil unlocked;
    return is_double ? Either(Typed<double>(arguments...)) : Either(Typed<float>(arguments...));
  }

  Either typed_;
};

nb::dict describe(const PlanInfo& info) {
  nb::dict result;
  result["backend"] = info.backend == Backend::gpu   ? "gpu"
                      : info.backend == Backend::cpu ? "cpu"
                                                     : "direct";
  result["gridding"] = info.gridding;
  result["width"] = info.width;
  result["fine_grid"] = nb::tuple(nb::cast(info.fine_grid));
  result["beta"] = nb::tuple(nb::cast(info.beta));
  result["predicted_error"] = info.predicted_error;
  result["memory_bytes"] = info.memory_bytes;
  return result;
}

/// A class with the members that all plans have.
template <template <typename> class Typed>
auto define_class(nb::module_& module, const char* name) {
  using Any = AnyPlan<Typed>;
  return nb::class_<Any>(module, name)
      .def("set_stream",
           [](Any& self, std::uintptr_t stream) {
             self.visit([&](auto& plan) { plan.set_stream(pointer_at(stream)); });
           })
      .def(
          "set_weights",
          [](Any& self, const Input& weights) {
            self.visit([&]<typename Real>(Typed<Real>& plan) {
              plan.set_weights(numbers<const Real>(weights));
            });
          },
          array_argument)
      .def("info", [](Any& self) {
        PlanInfo info;
        self.visit([&](auto& plan) { info = plan.info(); });
        return describe(info);
      });
}

template <typename Any>
void construct(Any* place, nb::dict given, bool is_double, std::uintptr_t stream) {
  new (place) Any(is_double, take_all_options(given, pointer_at(stream)));
}

template <typename Any>
void set_points(Any& self, const Input& points) {
  self.visit([&](auto& plan) { plan.set_points(points_of(points)); });
}

/// Adds a method (input, out) that calls `work(plan, input, out)`.
template <typename Any, typename Work>
void define_map(nb::class_<Any>& type, const char* name, Work work) {
  type.def(
      name,
      [work](Any& self, const Input& input, const Output& out) { self.apply(input, out, work); },
      array_argument, array_argument);
}

/// The same for work that returns a report, which the plan keeps.
template <typename Any, typename Work>
void define_solve(nb::class_<Any>& type, const char* name, Work work) {
  type.def(
      name,
      [work](Any& self, const Input& input, const Output& out) {
        self.apply(input, out,
                   [&](auto& plan, auto from, auto to) { self.report = work(plan, from, to); });
      },
      array_argument, array_argument);
}

void define_types_1_and_2(nb::module_& module) {
  using Any = AnyPlan<Plan>;
  auto type = define_class<Plan>(module, "Plan");
  type.def("__init__", construct<Any>).def("set_points", set_points<Any>, array_argument);
  type.def("expect_type", [](Any& self, int expected) {
    self.visit([&](auto& plan) { plan.expect_type(expected); });
  });
  define_map(type, "type1", [](auto& plan, auto from, auto to) { plan.type1(from, to); });
  define_map(type, "type2", [](auto& plan, auto from, auto to) { plan.type2(from, to); });
  define_map(type, "spread", [](auto& plan, auto from, auto to) { plan.spread(from, to); });
  define_map(type, "interpolate",
             [](auto& plan, auto from, auto to) { plan.interpolate(from, to); });
}

/// The arrays' types tell which end is real.
template <typename Work>
void define_real_map(nb::class_<AnyPlan<RealPlan>>& type, const char* name, Work work) {
  const auto call = [work](AnyPlan<RealPlan>& self, const Input& input, const Output& out) {
    require_apart(input, out);
    self.visit([&]<typename Real>(RealPlan<Real>& plan) {
      using Complex = std::complex<Real>;
      if (input.dtype() == nb::dtype<Real>())
        return work(plan, numbers<const Real>(input), numbers<Complex>(out));
      work(plan, numbers<const Complex>(input), numbers<Real>(out));
    });
  };
  type.def(name, call, array_argument, array_argument);
}

void define_real(nb::module_& module) {
  using Any = AnyPlan<RealPlan>;
  auto type = define_class<RealPlan>(module, "RealPlan");
  type.def("__init__", [](Any* place, nb::dict given, bool is_double, std::uintptr_t stream) {
    const RealEnd end =
        given.attr("pop")("real").equal(nb::str("values")) ? RealEnd::values : RealEnd::modes;
    new (place) Any(is_double, take_all_options(given, pointer_at(stream)), end);
  });
  type.def("set_points", set_points<Any>, array_argument);
  define_real_map(type, "type1", [](auto& plan, auto from, auto to) { plan.type1(from, to); });
  define_real_map(type, "type2", [](auto& plan, auto from, auto to) { plan.type2(from, to); });
}

void define_ragged(nb::module_& module) {
  using Any = AnyPlan<RaggedPlan>;
  auto type = define_class<RaggedPlan>(module, "RaggedPlan");
  type.def("__init__", construct<Any>);
  type.def(
      "set_points",
      [](Any& self, const Input& points, const Input& offsets) {
        self.visit([&](auto& plan) {
          plan.set_points(points_of(points), numbers<const std::int64_t>(offsets));
        });
      },
      array_argument, array_argument);
  define_map(type, "type1", [](auto& plan, auto from, auto to) { plan.type1(from, to); });
  define_map(type, "type2", [](auto& plan, auto from, auto to) { plan.type2(from, to); });
}

void define_type3(nb::module_& module) {
  using Any = AnyPlan<Type3Plan>;
  auto type = define_class<Type3Plan>(module, "Type3Plan");
  type.def("__init__", construct<Any>);
  type.def(
      "set_points",
      [](Any& self, const Input& points, const Input& targets) {
        self.visit([&](auto& plan) { plan.set_points(points_of(points), points_of(targets)); });
      },
      array_argument, array_argument);
  define_map(type, "execute", [](auto& plan, auto from, auto to) { plan.execute(from, to); });
  define_map(type, "execute_adjoint",
             [](auto& plan, auto from, auto to) { plan.execute_adjoint(from, to); });
}

void define_inverse(nb::module_& module) {
  using Any = AnyPlan<InversePlan>;
  auto type = define_class<InversePlan>(module, "InversePlan");
  type.def("__init__", [](Any* place, nb::dict given, bool is_double, std::uintptr_t stream) {
    const SolverOptions solver = take_solver_options(given);
    new (place) Any(is_double, take_all_options(given, pointer_at(stream)), solver);
  });
  type.def("set_points", set_points<Any>, array_argument);
  type.def(
      "set_coil_maps",
      [](Any& self, const Input& maps) {
        self.visit([&]<typename Real>(InversePlan<Real>& plan) {
          plan.set_coil_maps(numbers<const std::complex<Real>>(maps));
        });
      },
      optional_argument);
  type.def(
      "set_coil_map_sets",
      [](Any& self, const Input& maps, std::int64_t coils, const Input& sets) {
        self.visit([&]<typename Real>(InversePlan<Real>& plan) {
          plan.set_coil_map_sets(numbers<const std::complex<Real>>(maps), coils,
                                 numbers<const std::int64_t>(sets));
        });
      },
      array_argument, plain_argument, array_argument);
  type.def(
      "set_field_map",
      [](Any& self, const Input& hertz, const Input& seconds) {
        self.visit([&](auto& plan) {
          plan.set_field_map(numbers<const double>(hertz), numbers<const double>(seconds));
        });
      },
      optional_argument, optional_argument);
  type.def("set_penalty", [](Any& self, nb::dict given) {
    const PenaltyOptions penalty = take_penalty_options(given);
    self.visit([&](auto& plan) { plan.set_penalty(penalty); });
  });
  type.def("set_regularization", [](Any& self, double regularization) {
    self.visit([&](auto& plan) { plan.set_regularization(regularization); });
  });
  type.def("report", [](const Any& self) {
    const SolverReport& last = self.report;
    return nb::make_tuple(last.iterations, last.converged, last.residual, last.toeplitz,
                          last.residuals);
  });
  define_map(type, "forward", [](auto& plan, auto from, auto to) { plan.forward(from, to); });
  define_map(type, "adjoint", [](auto& plan, auto from, auto to) { plan.adjoint(from, to); });
  define_map(type, "normal", [](auto& plan, auto from, auto to) { plan.normal(from, to); });
  define_solve(type, "solve", [](auto& plan, auto from, auto to) { return plan.solve(from, to); });
  define_solve(type, "refine",
               [](auto& plan, auto from, auto to) { return plan.refine(from, to); });
  define_solve(type, "solve_normal",
               [](auto& plan, auto from, auto to) { return plan.solve_normal(from, to); });
}

}  // namespace

void define_plans(nb::module_& module) {
  define_types_1_and_2(module);
  define_real(module);
  define_ragged(module);
  define_type3(module);
  define_inverse(module);
}

}  // namespace nufft::python
