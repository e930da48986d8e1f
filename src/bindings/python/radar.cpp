// The library's Backprojector, in the precision that Python picks.

#include <nanobind/stl/vector.h>

#include <variant>

#include "bindings/python/calls.hpp"
#include "bindings/python/settings.hpp"

namespace nufft::python {
namespace {

class AnyBackprojector {
 public:
  AnyBackprojector(const nb::dict& given, bool is_double, std::uintptr_t stream,
                   const nb::dict& geometry)
      : typed_(make(given, is_double, stream, geometry)) {}

  /// Calls `work(backprojector, in, out)` without the GIL. The last two turn an Input and an Output
  /// into spans of its complex numbers.
  template <typename Work>
  auto visit(const Work& work) {
    const WithoutGil unlocked;
    return std::visit(
        [&]<typename Real>(Backprojector<Real>& typed) {
          return work(typed, numbers<const std::complex<Real>, Input>,
                      numbers<std::complex<Real>, Output>);
        },
        typed_);
  }

 private:
  using Either = std::variant<Backprojector<float>, Backprojector<double>>;

  static Either make(nb::dict given, bool is_double, std::uintptr_t stream,
                     const nb::dict& geometry) {
    BackprojectionOptions options = take_backprojection_options(given);
    options.compute.stream = pointer_at(stream);
    BackprojectionDetails details = take_backprojection_details(given);
    Scene scene = take_scene(given);
    require_all_taken(given);
    // The dictionary keeps each array, which is used as it is.
    const auto array = [&](const char* key) {
      return geometry.contains(key) ? nb::cast<Input>(geometry[key], false) : Input();
    };
    const auto host = [&](const char* key) { return numbers<const double>(array(key)); };
    scene.heights = host("heights");
    scene.pixels = host("pixels");
    details.pulse_frequencies = host("pulse_frequencies");
    details.dwell = numbers<const std::int32_t>(array("dwell"));
    const Aperture aperture{host("frequencies"),        host("positions"),
                            host("receiver_positions"), host("reference_range"),
                            host("range_correction"),   host("phase_correction")};
    const WithoutGil unlocked;
    return is_double ? Either(Backprojector<double>(aperture, scene, options, details))
                     : Either(Backprojector<float>(aperture, scene, options, details));
  }

  Either typed_;
};

}  // namespace

void define_radar(nb::module_& module) {
  using Any = AnyBackprojector;
  const auto array = array_argument;
  nb::class_<Any> type(module, "Backprojector");
  type.def(nb::init<const nb::dict&, bool, std::uintptr_t, const nb::dict&>());
  type.def(
      "form_image",
      [](Any& self, const Input& values, const Output& image) {
        self.visit(
            [&](auto& typed, auto in, auto out) { typed.form_image(in(values), out(image)); });
      },
      array, array);
  type.def(
      "project",
      [](Any& self, const Input& image, const Output& values) {
        self.visit([&](auto& typed, auto in, auto out) { typed.project(in(image), out(values)); });
      },
      array, array);
  type.def(
      "autofocus",
      [](Any& self, const Input& values) {
        return self.visit([&](auto& typed, auto in, auto) { return typed.autofocus(in(values)); });
      },
      array);
  type.def(
      "set_phase_correction",
      [](Any& self, const Input& radians) {
        self.visit([&](auto& typed, auto, auto) {
          typed.set_phase_correction(numbers<const double>(radians));
        });
      },
      array);
  type.def(
      "position_gradient",
      [](Any& self, const Input& values, const Input& weights) {
        return self.visit([&](auto& typed, auto in, auto) {
          return typed.position_gradient(in(values), in(weights));
        });
      },
      array, array);
  type.def("factorised_pulses", [](Any& self) {
    return self.visit([](auto& typed, auto, auto) { return typed.factorised_pulses(); });
  });
  type.def("findings", [](Any& self) {
    const BackprojectionInfo info =
        self.visit([](auto& typed, auto, auto) { return typed.info(); });
    return nb::make_tuple(info.skipped_pulses, info.skipped_pixels, info.ambiguous,
                          info.unambiguous_range);
  });
}

}  // namespace nufft::python
