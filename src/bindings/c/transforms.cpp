// The C interface: types 1 and 2, and their spreading and interpolation.

#include "bindings/c/options.hpp"

using namespace nufft;
using namespace nufft::c;

struct nufft_plan {
  EitherPrecision<Plan> typed;
  int dimensions = 0;
  std::int64_t modes = 0;
  std::int64_t count = 0;
  std::int64_t sets = 1;
};

namespace {

void set_points(nufft_plan& plan, const Points& points) {
  std::visit([&](auto& typed) { typed.set_points(points); }, plan.typed);
  plan.count = points.count;
  plan.sets = points.sets;
}

std::int64_t cell_count(const PlanInfo& info) {
  return checked_product(info.fine_grid, "the fine grid");
}

}  // namespace

nufft_status nufft_create(const nufft_options* options, nufft_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const nufft_options given = complete(options);
    const Options converted = to_cpp(given);
    *plan = new nufft_plan{make_in_precision<Plan>(given.precision, converted), given.dimensions,
                           checked_product(converted.modes, "the modes")};
  });
}

void nufft_destroy(nufft_plan* plan) { delete plan; }

nufft_status nufft_expect_type(nufft_plan* plan, int type) {
  return with_plan(plan, [&](auto& typed) { typed.expect_type(type); });
}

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
    typed.set_weights(optional_array<const Real>(weights, {plan->sets, plan->count}, "weights"));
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

nufft_status nufft_spread(nufft_plan* plan, const void* values, void* grids, int64_t batch) {
  return with_plan(plan, [&]<typename Real>(Plan<Real>& typed) {
    typed.spread(
        array<const std::complex<Real>>(values, {plan->sets, batch, plan->count}, "values"),
        array<std::complex<Real>>(grids, {plan->sets, batch, cell_count(typed.info())}, "grids"));
  });
}

nufft_status nufft_interpolate(nufft_plan* plan, const void* grids, void* values, int64_t batch) {
  return with_plan(plan, [&]<typename Real>(Plan<Real>& typed) {
    typed.interpolate(
        array<const std::complex<Real>>(grids, {plan->sets, batch, cell_count(typed.info())},
                                        "grids"),
        array<std::complex<Real>>(values, {plan->sets, batch, plan->count}, "values"));
  });
}

nufft_status nufft_get_info(const nufft_plan* plan, nufft_info* info, int64_t size) {
  return with_plan(
      plan, [&](const auto& typed) { write_struct(to_c(typed.info()), info, size, "info"); });
}
