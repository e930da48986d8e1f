#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <variant>

#include "core/build_info.hpp"
#include "core/sizes.hpp"
#include "nufft/i0.hpp"
#include "nufft/nufft.h"
#include "nufft/plan.hpp"
#include "nufft/type3.hpp"

struct nufft_plan {
  std::variant<nufft::Plan<float>, nufft::Plan<double>> typed;
  int dimensions = 0;
  std::int64_t modes = 0;
  std::int64_t count = 0;
  std::int64_t sets = 1;
};

namespace nufft {
namespace {

/// Of a fixed size, so that reporting a lack of memory needs none.
thread_local std::array<char, 1024> last_error{};

nufft_status fail(nufft_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

template <typename Work>
nufft_status guarded(Work work) noexcept {
  try {
    work();
    return NUFFT_OK;
  } catch (const InputError& error) {
    return fail(NUFFT_INPUT_ERROR, error.what());
  } catch (const ResourceError& error) {
    return fail(NUFFT_RESOURCE_ERROR, error.what());
  } catch (const DeviceError& error) {
    return fail(NUFFT_DEVICE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return fail(NUFFT_RESOURCE_ERROR, "out of memory");
  } catch (const std::exception& error) {
    return fail(NUFFT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(NUFFT_INTERNAL_ERROR, "an unknown exception");
  }
}

template <typename T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(fmt::format("{} is a null pointer", name));
  return *pointer;
}

int within(int value, int least, int most, const char* name) {
  if (value < least || value > most) {
    throw InputError(fmt::format("{} is {}; it must be from {} to {}", name, value, least, most));
  }
  return value;
}

bool is_double(int precision) {
  return within(precision, NUFFT_SINGLE, NUFFT_DOUBLE, "precision") == NUFFT_DOUBLE;
}

template <typename T, typename Void>
std::span<T> array(Void* data, std::initializer_list<std::int64_t> shape, const char* name) {
  if (std::ranges::min(shape) < 0) {
    throw InputError(
        fmt::format("{} would have the negative size {}", name, fmt::join(shape, " x ")));
  }
  const auto size = static_cast<std::size_t>(checked_product(shape, name));
  return {size == 0 ? nullptr : &required(static_cast<T*>(data), name), size};
}

void require_known_size(std::int64_t size) {
  if (size == sizeof(nufft_options)) return;
  throw InputError(
      fmt::format("the options' size is {}, but this library's is {}; start from "
                  "nufft_default_options(&options, "
                  "sizeof options), with the header of nufft {}",
                  size, sizeof(nufft_options), version_text));
}

Options convert(const nufft_options& given) {
  require_known_size(given.size);
  const int axes = within(given.dimensions, 1, max_dimensions, "dimensions");
  Options options{
      .modes = {given.modes, given.modes + axes},
      .tolerance = given.tolerance,
      .strict = given.strict != 0,
      .sign = given.sign,
      .units = static_cast<Units>(within(given.units, 0, NUFFT_CYCLES_PER_FOV, "units")),
      .origin = {given.origin, given.origin + axes},
      .mode_order =
          static_cast<ModeOrder>(within(given.mode_order, 0, NUFFT_FFT_ORDER, "mode_order")),
      .scale = given.scale,
      .width = given.width,
      .oversampling = given.oversampling,
      .batch = given.batch,
      .external_workspace = given.external_workspace != 0,
      .compute = {
          .backend = static_cast<Backend>(within(given.backend, 0, NUFFT_DIRECT, "backend")),
          .device = given.device,
          .stream = given.stream,
          .threads = given.threads,
          .deterministic = given.deterministic != 0,
          .memory_limit = given.memory_limit}};
  if (std::count(given.spacing, given.spacing + axes, 0.0) < axes) {
    options.spacing.assign(given.spacing, given.spacing + axes);
  }
  return options;
}

static_assert(static_cast<int>(Backend::gpu) == NUFFT_GPU &&
              static_cast<int>(Backend::cpu) == NUFFT_CPU &&
              static_cast<int>(Backend::direct) == NUFFT_DIRECT &&
              static_cast<int>(Units::cycles) == NUFFT_CYCLES &&
              static_cast<int>(Units::cycles_per_fov) == NUFFT_CYCLES_PER_FOV &&
              static_cast<int>(ModeOrder::fft) == NUFFT_FFT_ORDER);

Points interleaved(const void* data, int precision, std::int64_t count, int dimensions,
                   std::int64_t sets) {
  return is_double(precision)
             ? Points::interleaved(static_cast<const double*>(data), count, dimensions, sets)
             : Points::interleaved(static_cast<const float*>(data), count, dimensions, sets);
}

template <typename Handle, typename Work>
nufft_status with_plan(Handle* plan, Work work) noexcept {
  return guarded([&] { std::visit(work, required(plan, "plan").typed); });
}

void set_points(nufft_plan& plan, const Points& points) {
  std::visit([&](auto& typed) { typed.set_points(points); }, plan.typed);
  plan.count = points.count;
  plan.sets = points.sets;
}

template <typename Real>
void run_type3(const Options& options, const Points& points, const Points& targets,
               const void* values, void* results) {
  Type3Plan<Real> plan(options);
  plan.set_points(points, targets);
  plan.execute(array<const std::complex<Real>>(values, {options.batch, points.count}, "values"),
               array<std::complex<Real>>(results, {options.batch, targets.count}, "results"));
}

}  // namespace
}  // namespace nufft

using namespace nufft;

nufft_status nufft_default_options(nufft_options* options, int64_t size) {
  return guarded([&] {
    require_known_size(size);
    const Options defaults;
    nufft_options& filled = required(options, "options") = {};
    filled.size = size;
    filled.precision = NUFFT_DOUBLE;
    filled.tolerance = defaults.tolerance;
    filled.scale = defaults.scale;
    filled.sign = defaults.sign;
    filled.batch = defaults.batch;
  });
}

nufft_status nufft_create(const nufft_options* options, nufft_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const Options converted = convert(required(options, "options"));
    using Typed = decltype(nufft_plan::typed);
    Typed typed = is_double(options->precision) ? Typed(Plan<double>(converted))
                                                : Typed(Plan<float>(converted));
    *plan = new nufft_plan{std::move(typed), options->dimensions,
                           checked_product(converted.modes, "the modes")};
  });
}

void nufft_destroy(nufft_plan* plan) { delete plan; }

nufft_status nufft_set_points(nufft_plan* plan, const void* points, int precision, int64_t count,
                              int64_t sets) {
  return guarded([&] {
    nufft_plan& checked = required(plan, "plan");
    set_points(checked, interleaved(points, precision, count, checked.dimensions, sets));
  });
}

nufft_status nufft_set_axes(nufft_plan* plan, const void* axis0, const void* axis1,
                            const void* axis2, int precision, int64_t count, int64_t sets) {
  return guarded([&] {
    nufft_plan& checked = required(plan, "plan");
    set_points(checked, {.axes = {axis0, axis1, axis2},
                         .count = count,
                         .sets = sets,
                         .dimensions = checked.dimensions,
                         .is_double = is_double(precision)});
  });
}

nufft_status nufft_set_weights(nufft_plan* plan, const void* weights) {
  return with_plan(plan, [&]<typename Real>(Plan<Real>& typed) {
    typed.set_weights(
        array<const Real>(weights, {weights == nullptr ? 0 : plan->sets, plan->count}, "weights"));
  });
}

nufft_status nufft_workspace_bytes(const nufft_plan* plan, int64_t* bytes) {
  return with_plan(
      plan, [&](const auto& typed) { required(bytes, "bytes") = typed.info().workspace_bytes; });
}

nufft_status nufft_set_workspace(nufft_plan* plan, void* workspace, int64_t bytes) {
  return with_plan(plan, [&](auto& typed) {
    typed.set_workspace(array<std::byte>(workspace, {bytes}, "workspace"));
  });
}

nufft_status nufft_set_stream(nufft_plan* plan, void* stream) {
  return with_plan(plan, [&](auto& typed) { typed.set_stream(stream); });
}

nufft_status nufft_type1(nufft_plan* plan, const void* values, void* coefficients, int64_t batch) {
  return with_plan(plan, [&]<typename Real>(Plan<Real>& typed) {
    typed.type1(
        array<const std::complex<Real>>(values, {plan->sets, batch, plan->count}, "values"),
        array<std::complex<Real>>(coefficients, {plan->sets, batch, plan->modes}, "coefficients"));
  });
}

nufft_status nufft_type2(nufft_plan* plan, const void* coefficients, void* values, int64_t batch) {
  return with_plan(plan, [&]<typename Real>(Plan<Real>& typed) {
    typed.type2(array<const std::complex<Real>>(coefficients, {plan->sets, batch, plan->modes},
                                                "coefficients"),
                array<std::complex<Real>>(values, {plan->sets, batch, plan->count}, "values"));
  });
}

nufft_status nufft_type3(const nufft_options* options, const void* points, int64_t count,
                         const void* targets, int64_t target_count, int precision,
                         const void* values, void* results) {
  return guarded([&] {
    Options converted = convert(required(options, "options"));
    converted.modes.clear();
    const auto run = is_double(options->precision) ? run_type3<double> : run_type3<float>;
    run(converted, interleaved(points, precision, count, options->dimensions, 1),
        interleaved(targets, precision, target_count, options->dimensions, 1), values, results);
  });
}

const char* nufft_last_error(void) { return last_error.data(); }

const char* nufft_version(void) { return version_text; }

double nufft_i0(double x) { return i0(x); }
