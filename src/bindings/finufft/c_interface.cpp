// The symbols of FINUFFT and cuFINUFFT, for C, C++ and Fortran. A few templates do the work, and
// macros stamp out the entry points for each library, precision and dimension.

#include <algorithm>
#include <cstdio>
#include <initializer_list>

#include "bindings/finufft/engine.hpp"
#include "nufft/finufft/cufinufft_opts.h"
#include "nufft/finufft/finufft.h"

namespace nufft::finufft {
namespace {

/// What a plan's handle points to.
struct Handle {
  Engine engine;
  int dimensions;
  bool shows_errors;
};

void set_defaults(finufft_opts* opts) {
  if (opts == nullptr) return;
  *opts = {};
  opts->showwarn = opts->spread_kerevalmeth = opts->spread_kerpad = 1;
  opts->fftw = FINUFFT_FFT_DEFAULT;
  opts->spread_sort = 2;
  opts->spread_nthr_atomic = -1;
}

void set_defaults(cufinufft_opts* opts) {
  if (opts == nullptr) return;
  *opts = {};
  opts->gpu_sort = opts->gpu_kerevalmeth = 1;
  opts->gpu_maxsubprobsize = 1024;
}

Request request_from(const finufft_opts& opts) {
  return {.fft_order = opts.modeord != 0,
          .spread_only = opts.spreadinterponly != 0,
          .upsampfac = opts.upsampfac,
          .allow_any_eps = opts.allow_eps_too_small != 0,
          .compute = {.backend = Backend::cpu, .threads = opts.nthreads}};
}

Request request_from(const cufinufft_opts& opts) {
  return {.fft_order = opts.modeord != 0,
          .spread_only = opts.gpu_spreadinterponly != 0,
          .upsampfac = opts.upsampfac,
          .allow_any_eps = true,
          .compute = {
              .backend = Backend::gpu, .device = opts.gpu_device_id, .stream = opts.gpu_stream}};
}

bool shows_errors(const finufft_opts& opts) { return opts.showwarn != 0; }
bool shows_errors(const cufinufft_opts&) { return true; }

/// FINUFFT has no call that fetches a message. It prints the cause of a failure, and so does this.
template <typename Work>
int status_of(bool prints, Work work) noexcept {
  const auto fail = [&](int status, const char* message) {
    if (prints) std::fprintf(stderr, "nufft: %s\n", message);
    return status;
  };
  try {
    work();
    return 0;
  } catch (const Refusal& error) {
    return fail(error.status, error.what());
  } catch (const InputError& error) {
    return fail(FINUFFT_ERR_INVALID_ARGUMENT, error.what());
  } catch (const ResourceError& error) {
    return fail(FINUFFT_ERR_MAXNALLOC, error.what());
  } catch (const DeviceError& error) {
    return fail(FINUFFT_ERR_CUDA_FAILURE, error.what());
  } catch (const std::bad_alloc&) {
    return fail(FINUFFT_ERR_ALLOC, "out of memory");
  } catch (const std::exception& error) {
    return fail(FINUFFT_ERR_UNKNOWN_EXCEPTION, error.what());
  }
}

template <typename Real, typename Opts, typename Plan>
int make_plan(int type, int dimensions, const std::int64_t* modes, int isign, int vectors, Real eps,
              Plan** plan, const Opts* given) {
  Opts opts;
  set_defaults(&opts);
  if (given != nullptr) opts = *given;
  return status_of(shows_errors(opts), [&] {
    if (plan == nullptr) throw Refusal(FINUFFT_ERR_PLAN_NOTVALID, "plan is a null pointer");
    *plan = nullptr;
    Request request = request_from(opts);
    request.type = type;
    request.isign = isign;
    request.vectors = vectors;
    request.eps = eps;
    request.is_double = sizeof(Real) == 8;
    // The engine refuses a request without modes for its dimension.
    if (dimensions >= 1 && dimensions <= max_dimensions) request.modes.assign(dimensions, 1);
    if (type != 3) {
      if (modes == nullptr) throw InputError("n_modes is a null pointer");
      std::copy_n(modes, request.modes.size(), request.modes.rbegin());
    }
    *plan = reinterpret_cast<Plan*>(new Handle{Engine(request), dimensions, shows_errors(opts)});
  });
}

template <typename Work>
int with_handle(void* plan, Work work) {
  if (plan == nullptr) return FINUFFT_ERR_PLAN_NOTVALID;
  auto& handle = *static_cast<Handle*>(plan);
  return status_of(handle.shows_errors, [&] { work(handle); });
}

/// Both have their fastest axis first, as the caller gave them.
int set_points(void* plan, Coordinates points, Coordinates targets) {
  return with_handle(plan, [&](Handle& handle) {
    for (Coordinates* each : {&points, &targets}) {
      std::reverse(each->axes.begin(), each->axes.begin() + handle.dimensions);
    }
    handle.engine.set_points(points, targets);
  });
}

int execute(void* plan, const void* c, const void* f, bool adjoint) {
  return with_handle(plan, [&](Handle& handle) {
    handle.engine.execute(const_cast<void*>(c), const_cast<void*>(f), adjoint);
  });
}

int destroy(void* plan) {
  delete static_cast<Handle*>(plan);
  return plan == nullptr ? FINUFFT_ERR_PLAN_NOTVALID : 0;
}

template <typename Real, typename Opts>
int run_once(int type, int dimensions, int vectors, const Coordinates& points, const void* c,
             int isign, Real eps, std::initializer_list<std::int64_t> modes,
             const Coordinates& targets, const void* f, const Opts* opts) {
  Handle* plan = nullptr;
  int status = make_plan(type, dimensions, modes.begin(), isign, vectors, eps, &plan, opts);
  if (status == 0) status = set_points(plan, points, targets);
  if (status == 0) status = execute(plan, c, f, false);
  destroy(plan);
  return status;
}

}  // namespace
}  // namespace nufft::finufft

using namespace nufft::finufft;

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming,readability-non-const-parameter)

// With nothing for its type, a macro such as NUFFT_POINTS_2() passes the parameters on.
#define DEFINE_SIMPLE_CALLS(prefix, D, Real, Complex, Opts)                                     \
  int prefix##D##d1many(int n_trans, NUFFT_TYPE1_PARAMETERS(D, Real, Complex, Opts)) {          \
    return run_once(1, D, n_trans, {count, {NUFFT_POINTS_##D()}}, c, isign, eps,                \
                    {NUFFT_MODES_##D()}, {}, f, opts);                                          \
  }                                                                                             \
  int prefix##D##d2many(int n_trans, NUFFT_TYPE2_PARAMETERS(D, Real, Complex, Opts)) {          \
    return run_once(2, D, n_trans, {count, {NUFFT_POINTS_##D()}}, c, isign, eps,                \
                    {NUFFT_MODES_##D()}, {}, f, opts);                                          \
  }                                                                                             \
  int prefix##D##d3many(int n_trans, NUFFT_TYPE3_PARAMETERS(D, Real, Complex, Opts)) {          \
    return run_once(3, D, n_trans, {count, {NUFFT_POINTS_##D()}}, c, isign, eps, {},            \
                    {target_count, {NUFFT_TARGETS_##D()}}, f, opts);                            \
  }                                                                                             \
  int prefix##D##d1(NUFFT_TYPE1_PARAMETERS(D, Real, Complex, Opts)) {                           \
    return prefix##D##d1many(1, count, NUFFT_POINTS_##D(), c, isign, eps, NUFFT_MODES_##D(), f, \
                             opts);                                                             \
  }                                                                                             \
  int prefix##D##d2(NUFFT_TYPE2_PARAMETERS(D, Real, Complex, Opts)) {                           \
    return prefix##D##d2many(1, count, NUFFT_POINTS_##D(), c, isign, eps, NUFFT_MODES_##D(), f, \
                             opts);                                                             \
  }                                                                                             \
  int prefix##D##d3(NUFFT_TYPE3_PARAMETERS(D, Real, Complex, Opts)) {                           \
    return prefix##D##d3many(1, count, NUFFT_POINTS_##D(), c, isign, eps, target_count,         \
                             NUFFT_TARGETS_##D(), f, opts);                                     \
  }

#define DEFINE_C_CALLS(prefix, Real, Opts, Plan, TargetCount)                              \
  int prefix##_makeplan(int type, int dim, const int64_t* n_modes, int isign, int n_trans, \
                        Real eps, Plan* plan, const Opts* opts) {                          \
    return make_plan(type, dim, n_modes, isign, n_trans, eps, plan, opts);                 \
  }                                                                                        \
  int prefix##_setpts(Plan plan, int64_t count, NUFFT_POINTS_3(const Real*),               \
                      TargetCount target_count, NUFFT_TARGETS_3(const Real*)) {            \
    return set_points(plan, {count, {x, y, z}}, {target_count, {s, t, u}});                \
  }                                                                                        \
  int prefix##_execute(Plan plan, std::complex<Real>* c, std::complex<Real>* f) {          \
    return execute(plan, c, f, false);                                                     \
  }                                                                                        \
  int prefix##_execute_adjoint(Plan plan, std::complex<Real>* c, std::complex<Real>* f) {  \
    return execute(plan, c, f, true);                                                      \
  }                                                                                        \
  int prefix##_destroy(Plan plan) { return destroy(plan); }                                \
  DEFINE_SIMPLE_CALLS(prefix, 1, Real, std::complex<Real>, Opts)                           \
  DEFINE_SIMPLE_CALLS(prefix, 2, Real, std::complex<Real>, Opts)                           \
  DEFINE_SIMPLE_CALLS(prefix, 3, Real, std::complex<Real>, Opts)

// Fortran passes everything by address, appends an underscore, and takes the status last.
#define FORTRAN_PARAMETERS(D, Real, ...)                                                       \
  const int64_t *count, NUFFT_POINTS_##D(const Real*), std::complex<Real>*c, const int *isign, \
      const Real *eps, __VA_ARGS__, std::complex<Real>*f, const finufft_opts *opts, int *status

#define DEFINE_FORTRAN_PAIR(name, D, Real, parameters, ...)                                      \
  void name##many_(const int* n_trans, FORTRAN_PARAMETERS(D, Real, parameters(D, Real))) {       \
    *status =                                                                                    \
        name##many(*n_trans, *count, NUFFT_POINTS_##D(), c, *isign, *eps, __VA_ARGS__, f, opts); \
  }                                                                                              \
  void name##_(FORTRAN_PARAMETERS(D, Real, parameters(D, Real))) {                               \
    *status = name(*count, NUFFT_POINTS_##D(), c, *isign, *eps, __VA_ARGS__, f, opts);           \
  }
#define FORTRAN_MODES(D, Real) NUFFT_MODES_##D(const int64_t*)
#define FORTRAN_TARGETS(D, Real) const int64_t *target_count, NUFFT_TARGETS_##D(const Real*)

#define DEFINE_FORTRAN_SIMPLE_CALLS(prefix, D, Real)                             \
  DEFINE_FORTRAN_PAIR(prefix##D##d1, D, Real, FORTRAN_MODES, NUFFT_MODES_##D(*)) \
  DEFINE_FORTRAN_PAIR(prefix##D##d2, D, Real, FORTRAN_MODES, NUFFT_MODES_##D(*)) \
  DEFINE_FORTRAN_PAIR(prefix##D##d3, D, Real, FORTRAN_TARGETS, *target_count, NUFFT_TARGETS_##D())

#define DEFINE_FORTRAN_CALLS(prefix, Real)                                                        \
  void prefix##_default_opts_(finufft_opts* opts) { set_defaults(opts); }                         \
  void prefix##_makeplan_(const int* type, const int* dim, const int64_t* n_modes,                \
                          const int* isign, const int* n_trans, const Real* eps, void** plan,     \
                          const finufft_opts* opts, int* status) {                                \
    *status = make_plan(*type, *dim, n_modes, *isign, *n_trans, *eps, plan, opts);                \
  }                                                                                               \
  void prefix##_setpts_(void** plan, const int64_t* count, NUFFT_POINTS_3(const Real*),           \
                        const int64_t* target_count, NUFFT_TARGETS_3(const Real*), int* status) { \
    *status = set_points(*plan, {*count, {x, y, z}},                                              \
                         {target_count == nullptr ? 0 : *target_count, {s, t, u}});               \
  }                                                                                               \
  void prefix##_execute_(void** plan, void* c, void* f, int* status) {                            \
    *status = execute(*plan, c, f, false);                                                        \
  }                                                                                               \
  void prefix##_execute_adjoint_(void** plan, void* c, void* f, int* status) {                    \
    *status = execute(*plan, c, f, true);                                                         \
  }                                                                                               \
  void prefix##_destroy_(void** plan, int* status) { *status = destroy(*plan); }                  \
  DEFINE_FORTRAN_SIMPLE_CALLS(prefix, 1, Real)                                                    \
  DEFINE_FORTRAN_SIMPLE_CALLS(prefix, 2, Real)                                                    \
  DEFINE_FORTRAN_SIMPLE_CALLS(prefix, 3, Real)

#pragma GCC visibility push(default)
extern "C" {

void finufft_default_opts(finufft_opts* opts) { set_defaults(opts); }
void finufftf_default_opts(finufft_opts* opts) { set_defaults(opts); }
void cufinufft_default_opts(cufinufft_opts* opts) { set_defaults(opts); }

DEFINE_C_CALLS(finufft, double, finufft_opts, finufft_plan, int64_t)
DEFINE_C_CALLS(finufftf, float, finufft_opts, finufftf_plan, int64_t)
// cufinufft.h needs CUDA's headers, which a build for the CPU lacks. Its complex numbers are laid
// out as std::complex is.
DEFINE_C_CALLS(cufinufft, double, cufinufft_opts, void*, int)
DEFINE_C_CALLS(cufinufftf, float, cufinufft_opts, void*, int)
DEFINE_FORTRAN_CALLS(finufft, double)
DEFINE_FORTRAN_CALLS(finufftf, float)
}
#pragma GCC visibility pop

// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming,readability-non-const-parameter)
