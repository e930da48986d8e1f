// The C interface: density weights and the inverse.

#include "nufft/inverse.hpp"

#include "bindings/c/options.hpp"
#include "nufft/density.hpp"

using namespace nufft;
using namespace nufft::c;

struct nufft_inverse_plan {
  EitherPrecision<InversePlan> typed;
  int dimensions = 0;
  std::int64_t modes = 0;
  std::int64_t count = 0;
  std::int64_t sets = 1;
  std::int64_t coils = 1;
  SolverReport report{};

  template <typename T, typename Void>
  std::span<T> values(Void* data, std::int64_t batch) const {
    return array<T>(data, {sets, batch, coils, count}, "values");
  }
  template <typename T, typename Void>
  std::span<T> images(Void* data, std::int64_t batch, const char* name) const {
    return array<T>(data, {sets, batch, modes}, name);
  }
};

namespace {

static_assert(static_cast<int>(Toeplitz::always) == NUFFT_TOEPLITZ_ALWAYS &&
              static_cast<int>(Toeplitz::never) == NUFFT_TOEPLITZ_NEVER);

nufft_solver_options default_solver() {
  const SolverOptions defaults;
  return {.size = sizeof(nufft_solver_options),
          .iterations = defaults.iterations,
          .toeplitz = static_cast<int>(defaults.toeplitz),
          .residual = defaults.residual,
          .regularization = defaults.regularization};
}

SolverOptions solver_of(const nufft_solver_options* solver) {
  if (solver == nullptr) return {};
  const nufft_solver_options given = read_struct(solver, default_solver(), "solver");
  return {.iterations = given.iterations,
          .residual = given.residual,
          .regularization = given.regularization,
          .toeplitz =
              static_cast<Toeplitz>(within(given.toeplitz, 0, NUFFT_TOEPLITZ_NEVER, "toeplitz"))};
}

}  // namespace

nufft_status nufft_density_weights(const nufft_options* options, const void* points, int precision,
                                   int64_t count, int64_t sets, void* weights) {
  return guarded([&] {
    const nufft_options given = complete(options);
    const Options converted = to_cpp(given);
    const auto estimate = [&]<typename Real>(Real) {
      estimate_density_weights(converted,
                               interleaved(points, precision, count, given.dimensions, sets),
                               array<Real>(weights, {sets, count}, "weights"));
    };
    is_double(given.precision) ? estimate(double{}) : estimate(float{});
  });
}

nufft_status nufft_default_solver_options(nufft_solver_options* solver, int64_t size) {
  return guarded([&] { write_struct(default_solver(), solver, size, "solver"); });
}

nufft_status nufft_inverse_create(const nufft_options* options, const nufft_solver_options* solver,
                                  nufft_inverse_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const nufft_options given = complete(options);
    const Options converted = to_cpp(given);
    *plan = new nufft_inverse_plan{
        make_in_precision<InversePlan>(given.precision, converted, solver_of(solver)),
        given.dimensions, checked_product(converted.modes, "the modes")};
  });
}

void nufft_inverse_destroy(nufft_inverse_plan* plan) { delete plan; }

nufft_status nufft_inverse_set_points(nufft_inverse_plan* plan, const void* points, int precision,
                                      int64_t count, int64_t sets) {
  return with_plan(plan, [&](auto& typed) {
    typed.set_points(interleaved(points, precision, count, plan->dimensions, sets));
    plan->count = count;
    plan->sets = sets;
  });
}

nufft_status nufft_inverse_set_weights(nufft_inverse_plan* plan, const void* weights) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    typed.set_weights(optional_array<const Real>(weights, {plan->sets, plan->count}, "weights"));
  });
}

nufft_status nufft_inverse_set_coil_maps(nufft_inverse_plan* plan, const void* maps,
                                         int64_t coils) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    const auto given =
        optional_array<const std::complex<Real>>(maps, {coils, plan->modes}, "coil_maps");
    typed.set_coil_maps(given);
    plan->coils = given.empty() ? 1 : coils;
  });
}

nufft_status nufft_inverse_set_regularization(nufft_inverse_plan* plan, double regularization) {
  return with_plan(plan, [&](auto& typed) { typed.set_regularization(regularization); });
}

nufft_status nufft_inverse_set_stream(nufft_inverse_plan* plan, void* stream) {
  return with_plan(plan, [&](auto& typed) { typed.set_stream(stream); });
}

nufft_status nufft_inverse_solve(nufft_inverse_plan* plan, const void* values, void* images,
                                 int64_t batch) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    plan->report = typed.solve(plan->values<const std::complex<Real>>(values, batch),
                               plan->images<std::complex<Real>>(images, batch, "images"));
  });
}

nufft_status nufft_inverse_refine(nufft_inverse_plan* plan, const void* values, void* images,
                                  int64_t batch) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    plan->report = typed.refine(plan->values<const std::complex<Real>>(values, batch),
                                plan->images<std::complex<Real>>(images, batch, "images"));
  });
}

nufft_status nufft_inverse_solve_normal(nufft_inverse_plan* plan, const void* right_sides,
                                        void* images, int64_t batch) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    plan->report = typed.solve_normal(
        plan->images<const std::complex<Real>>(right_sides, batch, "right_sides"),
        plan->images<std::complex<Real>>(images, batch, "images"));
  });
}

nufft_status nufft_inverse_forward(nufft_inverse_plan* plan, const void* images, void* values,
                                   int64_t batch) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    typed.forward(plan->images<const std::complex<Real>>(images, batch, "images"),
                  plan->values<std::complex<Real>>(values, batch));
  });
}

nufft_status nufft_inverse_adjoint(nufft_inverse_plan* plan, const void* values, void* images,
                                   int64_t batch) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    typed.adjoint(plan->values<const std::complex<Real>>(values, batch),
                  plan->images<std::complex<Real>>(images, batch, "images"));
  });
}

nufft_status nufft_inverse_normal(nufft_inverse_plan* plan, const void* images, void* products,
                                  int64_t batch) {
  return with_plan(plan, [&]<typename Real>(InversePlan<Real>& typed) {
    typed.normal(plan->images<const std::complex<Real>>(images, batch, "images"),
                 plan->images<std::complex<Real>>(products, batch, "products"));
  });
}

nufft_status nufft_inverse_get_report(const nufft_inverse_plan* plan, nufft_solver_report* report,
                                      int64_t size) {
  return guarded([&] {
    const SolverReport& last = required(plan, "plan").report;
    write_struct<nufft_solver_report>({.size = size,
                                       .iterations = last.iterations,
                                       .converged = last.converged ? 1 : 0,
                                       .toeplitz = last.toeplitz ? 1 : 0,
                                       .residual = last.residual,
                                       .residuals = last.residuals.data()},
                                      report, size, "report");
  });
}

nufft_status nufft_inverse_get_info(const nufft_inverse_plan* plan, nufft_info* info,
                                    int64_t size) {
  return with_plan(
      plan, [&](const auto& typed) { write_struct(to_c(typed.info()), info, size, "info"); });
}
