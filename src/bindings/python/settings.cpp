#include "bindings/python/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/sizes.hpp"

namespace nufft::python {
namespace {

namespace nb = nanobind;

/// The names of an enumeration's values, in its order.
using Names = std::initializer_list<std::string_view>;

nb::object pop(nb::dict& given, const char* key) { return given.attr("pop")(key, nb::none()); }

[[noreturn]] void throw_wrong_type(const char* key, const char* wanted, nb::handle value) {
  throw nb::type_error(
      fmt::format("{} must be {}, not {}", key, wanted, nb::repr(value).c_str()).c_str());
}

template <typename T>
void take(nb::dict& given, const char* key, const char* wanted, T& place) {
  const nb::object value = pop(given, key);
  if (!value.is_none() && !nb::try_cast(value, place)) throw_wrong_type(key, wanted, value);
}

/// One for all axes, or one each.
template <typename T>
void take_list(nb::dict& given, const char* key, const char* wanted, std::vector<T>& place) {
  const nb::object value = pop(given, key);
  if (value.is_none() || nb::try_cast(value, place)) return;
  place.resize(1);
  if (!nb::try_cast(value, place.front())) throw_wrong_type(key, wanted, value);
}

template <typename Enum>
Enum named(const char* key, const std::string& name, Names names) {
  const auto* found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  throw InputError(
      fmt::format("{} is '{}'; give one of '{}'", key, name, fmt::join(names, "', '")));
}

template <typename Enum>
void take_choice(nb::dict& given, const char* key, Names names, Enum& place) {
  std::string name(names.begin()[static_cast<int>(place)]);
  take(given, key, "a string", name);
  place = named<Enum>(key, name, names);
}

double take_scale(nb::dict& given, const Shape& modes) {
  const nb::object value = pop(given, "scale");
  double scale = 1;
  if (value.is_none() || value.equal(nb::str("none"))) return scale;
  if (value.equal(nb::str("unitary")) && !modes.empty()) {
    return 1 / std::sqrt(static_cast<double>(checked_product(modes, "the modes")));
  }
  if (nb::isinstance<nb::str>(value) || !nb::try_cast(value, scale)) {
    throw InputError(fmt::format("scale is {}; give a number{} or 'none'", nb::repr(value).c_str(),
                                 modes.empty() ? "" : ", 'unitary'"));
  }
  return scale;
}

/// What transforms and backprojection share.
template <typename AnyOptions>
void take_common(nb::dict& given, AnyOptions& options) {
  take(given, "tolerance", "a number", options.tolerance);
  take(given, "sign", "+1 or -1", options.sign);
  take(given, "width", "an integer", options.width);
  take(given, "oversampling", "a number", options.oversampling);
  take_compute(given, options.compute);
}

}  // namespace

void take_compute(nb::dict& given, Compute& compute) {
  take_choice(given, "backend", {"auto", "gpu", "cpu", "direct"}, compute.backend);
  take(given, "device", "the number of a GPU", compute.device);
  take(given, "threads", "an integer", compute.threads);
  take(given, "deterministic", "True or False", compute.deterministic);
  take(given, "memory_limit", "a whole number of bytes", compute.memory_limit);
}

radio::ImagingOptions take_imaging_options(nb::dict& given) {
  radio::ImagingOptions options;
  take(given, "tolerance", "a number", options.tolerance);
  take(given, "pixel", "a number of radians", options.pixel);
  take_choice(given, "weighting", {"natural", "uniform", "briggs"}, options.weighting);
  if (options.weighting == radio::Weighting::briggs) {
    take(given, "robust", "a number", options.robust);
  } else if (!pop(given, "robust").is_none()) {
    throw InputError("robust needs weighting='briggs'");
  }
  take_compute(given, options.compute);
  return options;
}

radio::CleanOptions take_clean_options(nb::dict& given) {
  radio::CleanOptions options;
  take(given, "iterations", "an integer", options.iterations);
  take(given, "gain", "a number", options.gain);
  take(given, "threshold", "a number", options.threshold);
  return options;
}

series::PeriodogramOptions take_periodogram_options(nb::dict& given) {
  series::PeriodogramOptions options;
  take(given, "tolerance", "a number", options.tolerance);
  std::tuple<double, double, std::int64_t> grid;
  take(given, "frequency", "(start, step, count)", grid);
  options.frequency = std::make_from_tuple<series::FrequencyGrid>(grid);
  take_compute(given, options.compute);
  return options;
}

Options take_all_options(nb::dict& given, void* stream) {
  Options options;
  take_common(given, options);
  take_list(given, "modes", "one to three integers", options.modes);
  take(given, "strict", "True or False", options.strict);
  take_choice(given, "units", {"radians", "cycles", "cycles-per-fov"}, options.units);
  take_list(given, "spacing", "a number, or one for each axis", options.spacing);
  take_list(given, "origin", "a number, or one for each axis", options.origin);
  take_choice(given, "mode_order", {"centered", "fft"}, options.mode_order);
  options.scale = take_scale(given, options.modes);
  take(given, "batch", "an integer", options.batch);
  require_all_taken(given);
  options.compute.stream = stream;
  return options;
}

SolverOptions take_solver_options(nb::dict& given) {
  SolverOptions solver;
  take(given, "iterations", "an integer", solver.iterations);
  take(given, "residual", "a number", solver.residual);
  take(given, "regularization", "a number", solver.regularization);
  const nb::object toeplitz = pop(given, "toeplitz");
  if (nb::isinstance<nb::bool_>(toeplitz)) {
    solver.toeplitz = nb::cast<bool>(toeplitz) ? Toeplitz::always : Toeplitz::never;
  } else if (!toeplitz.is_none() && !toeplitz.equal(nb::str("auto"))) {
    throw_wrong_type("toeplitz", "'auto', True or False", toeplitz);
  }
  return solver;
}

PenaltyOptions take_penalty_options(nb::dict& given) {
  PenaltyOptions options;
  take_choice(given, "penalty", {"tikhonov", "wavelet", "total-variation"}, options.penalty);
  take(given, "strength", "a number", options.strength);
  take(given, "frame_strength", "a number", options.frame_strength);
  take(given, "frames", "an integer", options.frames);
  return options;
}

BackprojectionOptions take_backprojection_options(nb::dict& given) {
  BackprojectionOptions options;
  take_common(given, options);
  options.scale = take_scale(given, {});
  take_choice(given, "frequency_model", {"stored", "uniform"}, options.frequency_model);
  take_choice(given, "interpolation", {"kaiser-bessel", "nearest", "linear", "cubic"},
              options.interpolation);
  bool strict = false;  // Every design is for the worst frequency already.
  take(given, "strict", "True or False", strict);
  take(given, "skip_invalid", "True or False", options.skip_invalid);
  std::vector<std::string> tapers{"none"};
  if (const nb::object taper = pop(given, "taper"); nb::isinstance<nb::str>(taper)) {
    tapers = {nb::cast<std::string>(taper)};
  } else if (!taper.is_none() && (!nb::try_cast(taper, tapers) || tapers.size() != 2)) {
    throw_wrong_type("taper", "a name, or one for the pulses and one for the frequencies", taper);
  }
  const Names names{"none", "hann", "hamming", "taylor"};
  options.taper = {named<Taper>("taper", tapers.front(), names),
                   named<Taper>("taper", tapers.back(), names)};
  return options;
}

BackprojectionDetails take_backprojection_details(nb::dict& given) {
  BackprojectionDetails details;
  take_choice(given, "method", {"auto", "direct", "factorised"}, details.method);
  take(given, "pixel_columns", "an integer", details.pixel_columns);
  return details;
}

Scene take_scene(nb::dict& given) {
  const auto take_axis = [&](const char* key) {
    std::tuple<double, double, std::int64_t> axis{0, 1, 0};
    take(given, key, "(start, step, count)", axis);
    return std::make_from_tuple<ImageAxis>(axis);
  };
  Scene scene{.x = take_axis("x"), .y = take_axis("y")};
  take(given, "z", "a number", scene.z);
  return scene;
}

void require_all_taken(const nb::dict& given) {
  if (nb::len(given) == 0) return;
  throw nb::type_error(
      fmt::format("unknown option {}", nb::repr((*given.begin()).first).c_str()).c_str());
}

}  // namespace nufft::python
