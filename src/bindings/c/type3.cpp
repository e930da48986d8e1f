// The C interface: type 3.

#include "nufft/type3.hpp"

#include "bindings/c/options.hpp"

using namespace nufft;
using namespace nufft::c;

struct nufft_type3_plan {
  EitherPrecision<Type3Plan> typed;
  int dimensions = 0;
  std::int64_t count = 0;
  std::int64_t target_count = 0;
};

nufft_status nufft_type3_create(const nufft_options* options, nufft_type3_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const nufft_options given = complete(options);
    Options converted = to_cpp(given);
    converted.modes.clear();
    *plan = new nufft_type3_plan{make_in_precision<Type3Plan>(given.precision, converted),
                                 given.dimensions};
  });
}

void nufft_type3_destroy(nufft_type3_plan* plan) { delete plan; }

nufft_status nufft_type3_set_points(nufft_type3_plan* plan, const void* points, int64_t count,
                                    const void* targets, int64_t target_count, int precision) {
  return with_plan(plan, [&](auto& typed) {
    typed.set_points(interleaved(points, precision, count, plan->dimensions, 1),
                     interleaved(targets, precision, target_count, plan->dimensions, 1));
    plan->count = count;
    plan->target_count = target_count;
  });
}

nufft_status nufft_type3_set_weights(nufft_type3_plan* plan, const void* weights) {
  return with_plan(plan, [&]<typename Real>(Type3Plan<Real>& typed) {
    typed.set_weights(optional_array<const Real>(weights, {plan->count}, "weights"));
  });
}

nufft_status nufft_type3_set_stream(nufft_type3_plan* plan, void* stream) {
  return with_plan(plan, [&](auto& typed) { typed.set_stream(stream); });
}

nufft_status nufft_type3_execute(nufft_type3_plan* plan, const void* values, void* results,
                                 int64_t batch) {
  return with_plan(plan, [&]<typename Real>(Type3Plan<Real>& typed) {
    typed.execute(array<const std::complex<Real>>(values, {batch, plan->count}, "values"),
                  array<std::complex<Real>>(results, {batch, plan->target_count}, "results"));
  });
}

nufft_status nufft_type3_execute_adjoint(nufft_type3_plan* plan, const void* results, void* values,
                                         int64_t batch) {
  return with_plan(plan, [&]<typename Real>(Type3Plan<Real>& typed) {
    typed.execute_adjoint(
        array<const std::complex<Real>>(results, {batch, plan->target_count}, "results"),
        array<std::complex<Real>>(values, {batch, plan->count}, "values"));
  });
}

nufft_status nufft_type3_get_info(const nufft_type3_plan* plan, nufft_info* info, int64_t size) {
  return with_plan(
      plan, [&](const auto& typed) { write_struct(to_c(typed.info()), info, size, "info"); });
}

nufft_status nufft_type3(const nufft_options* options, const void* points, int64_t count,
                         const void* targets, int64_t target_count, int precision,
                         const void* values, void* results) {
  nufft_type3_plan* plan = nullptr;
  nufft_status status = nufft_type3_create(options, &plan);
  if (status == NUFFT_OK) {
    status = nufft_type3_set_points(plan, points, count, targets, target_count, precision);
  }
  if (status == NUFFT_OK) status = nufft_type3_execute(plan, values, results, options->batch);
  nufft_type3_destroy(plan);
  return status;
}
