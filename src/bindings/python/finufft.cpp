// The engine of kbnufft.finufft and kbnufft.cufinufft. It takes addresses, as toolkits pass them to
// those packages; the Python code checks the arrays that they come from.

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include "backend/device.hpp"
#include "bindings/finufft/engine.hpp"
#include "bindings/python/calls.hpp"

namespace nufft::python {
namespace {

using finufft::Engine;
using Addresses = std::array<std::uintptr_t, 3>;

/// `device` is the number of a GPU, or -1 for the CPU.
void construct(Engine* place, int type, Shape modes, int isign, std::int64_t vectors, double eps,
               bool is_double, bool fft_order, bool spread_only, double upsampfac,
               bool allow_any_eps, int threads, int device, std::uintptr_t stream) {
  const WithoutGil unlocked;
  const Compute compute{.backend = device < 0 ? Backend::cpu : Backend::gpu,
                        .device = std::max(device, 0),
                        .stream = pointer_at(stream),
                        .threads = threads};
  new (place) Engine({type, std::move(modes), isign, vectors, eps, is_double, fft_order,
                      spread_only, upsampfac, allow_any_eps, compute});
}

finufft::Coordinates coordinates(std::int64_t count, const Addresses& axes) {
  return {count, {pointer_at(axes[0]), pointer_at(axes[1]), pointer_at(axes[2])}};
}

/// (address, shape, strides in elements, DLPack's type code, bits, what keeps the memory alive).
nb::tuple open_dlpack(const nb::ndarray<nb::ro>& array) {
  const auto sizes = [&](const std::int64_t* first) {
    return nb::tuple(nb::cast(Shape(first, first + array.ndim())));
  };
  const nb::capsule owner(new nb::ndarray<nb::ro>(array), [](void* held) noexcept {
    delete static_cast<nb::ndarray<nb::ro>*>(held);
  });
  return nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()), sizes(array.shape_ptr()),
                        sizes(array.stride_ptr()), array.dtype().code, array.dtype().bits, owner);
}

}  // namespace

void define_finufft(nb::module_& module) {
  nb::class_<Engine>(module, "FinufftPlan")
      .def("__init__", construct)
      .def("set_points",
           [](Engine& engine, std::int64_t count, const Addresses& points,
              std::int64_t target_count, const Addresses& targets) {
             const WithoutGil unlocked;
             engine.set_points(coordinates(count, points), coordinates(target_count, targets));
           })
      .def("set_stream",
           [](Engine& engine, std::uintptr_t stream) {
             const WithoutGil unlocked;
             engine.set_stream(pointer_at(stream));
           })
      .def("execute",
           [](Engine& engine, std::uintptr_t values, std::uintptr_t results, bool adjoint) {
             const WithoutGil unlocked;
             engine.execute(pointer_at(values), pointer_at(results), adjoint);
           });
  module.def("open_dlpack", open_dlpack, array_argument);
  module.def("wait_for", [](int device, std::uintptr_t stream) {
    const WithoutGil unlocked;
    open_device({.backend = Backend::gpu, .device = device, .stream = pointer_at(stream)})->wait();
  });
  module.def("default_threads",
             [] { return open_device({.backend = Backend::cpu})->hardware().threads; });
}

}  // namespace nufft::python
