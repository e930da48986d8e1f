// What every call of kbnufft._core shares: dense arrays, and work without the GIL.

#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <bit>
#include <chrono>
#include <complex>
#include <span>
#include <stdexcept>

#include "core/interrupt.hpp"
#include "nufft/points.hpp"

namespace nufft::python {

namespace nb = nanobind;

using Input = nb::ndarray<nb::ro, nb::c_contig>;
using Output = nb::ndarray<nb::c_contig>;

/// Empty for None.
template <typename T, typename Array>
std::span<T> numbers(const Array& array) {
  if (!array.is_valid()) return {};
  if (array.dtype() != nb::dtype<std::remove_const_t<T>>())
    throw std::logic_error("an array has another type than the plan");
  return {static_cast<T*>(array.data()), array.size()};
}

/// From [sets, count, dimensions].
inline Points points_of(const Input& array) {
  const auto view = [&](auto coordinates) {
    const std::int64_t* shape = array.shape_ptr();
    return Points::interleaved(coordinates.data(), shape[1], static_cast<int>(shape[2]), shape[0]);
  };
  return array.dtype() == nb::dtype<float>() ? view(numbers<const float>(array))
                                             : view(numbers<const double>(array));
}

inline void* pointer_at(std::uintptr_t address) { return std::bit_cast<void*>(address); }

/// While this lives, other Python threads run, and a signal's handler can end the library's long
/// loops with its exception, as Ctrl-C does with KeyboardInterrupt.
class WithoutGil {
 public:
  WithoutGil() : interrupts_([this] { run_signal_handlers(); }) {}

 private:
  using Clock = std::chrono::steady_clock;
  /// Taking the GIL from a busy thread costs 5 ms, so it is done seldom.
  static constexpr std::chrono::milliseconds interval{100};

  void run_signal_handlers() {
    if (Clock::now() < next_look_) return;
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    next_look_ = Clock::now() + interval;
  }

  Clock::time_point next_look_ = Clock::now() + interval;
  nb::gil_scoped_release released_;
  InterruptScope interrupts_;
};

/// Calls `work`, without the GIL, with a float or a double: whichever the array is made of.
template <typename Work>
void in_precision_of(const Output& array, Work work) {
  const bool is_double =
      array.dtype() == nb::dtype<double>() || array.dtype() == nb::dtype<std::complex<double>>();
  const WithoutGil unlocked;
  is_double ? work(double{}) : work(float{});
}

// Arrays are never converted: that would fill, or read, a copy that nobody has asked for.
inline constexpr nb::arg plain_argument;
inline constexpr auto array_argument = nb::arg().noconvert();
inline constexpr auto optional_argument = nb::arg().noconvert().none();

void define_plans(nb::module_& module);
void define_astronomy(nb::module_& module);
void define_finufft(nb::module_& module);
void define_xla(nb::module_& module);
void define_mri(nb::module_& module);
void define_radar(nb::module_& module);

}  // namespace nufft::python
