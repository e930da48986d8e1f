/* FINUFFT's C and C++ interface, served by nufft on the CPU. Link with `pkg-config nufft-finufft`
   or the CMake target nufft::finufft. Calls return 0, or a status of finufft_errors.h. */
#ifndef NUFFT_FINUFFT_H
#define NUFFT_FINUFFT_H

#include "finufft_errors.h"
#include "finufft_opts.h"
#include "finufft_signatures.h"

#ifdef __cplusplus
#include <complex>
typedef std::complex<double> nufft_double_complex;
typedef std::complex<float> nufft_float_complex;
#else
#include <complex.h>
typedef double _Complex nufft_double_complex;
typedef float _Complex nufft_float_complex;
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Double precision */
typedef struct finufft_plan_s* finufft_plan;
void finufft_default_opts(finufft_opts* opts);
int finufft_makeplan(int type, int dim, const int64_t* n_modes, int isign, int n_trans, double eps,
                     finufft_plan* plan, const finufft_opts* opts);
int finufft_setpts(finufft_plan plan, int64_t count, const double* x, const double* y,
                   const double* z, int64_t target_count, const double* s, const double* t,
                   const double* u);
int finufft_execute(finufft_plan plan, nufft_double_complex* c, nufft_double_complex* f);
int finufft_execute_adjoint(finufft_plan plan, nufft_double_complex* c, nufft_double_complex* f);
int finufft_destroy(finufft_plan plan);
NUFFT_DECLARE_SIMPLE_CALLS(finufft, 1, double, nufft_double_complex, finufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(finufft, 2, double, nufft_double_complex, finufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(finufft, 3, double, nufft_double_complex, finufft_opts);

/* Single precision */
typedef struct finufftf_plan_s* finufftf_plan;
void finufftf_default_opts(finufft_opts* opts);
int finufftf_makeplan(int type, int dim, const int64_t* n_modes, int isign, int n_trans, float eps,
                      finufftf_plan* plan, const finufft_opts* opts);
int finufftf_setpts(finufftf_plan plan, int64_t count, const float* x, const float* y,
                    const float* z, int64_t target_count, const float* s, const float* t,
                    const float* u);
int finufftf_execute(finufftf_plan plan, nufft_float_complex* c, nufft_float_complex* f);
int finufftf_execute_adjoint(finufftf_plan plan, nufft_float_complex* c, nufft_float_complex* f);
int finufftf_destroy(finufftf_plan plan);
NUFFT_DECLARE_SIMPLE_CALLS(finufftf, 1, float, nufft_float_complex, finufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(finufftf, 2, float, nufft_float_complex, finufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(finufftf, 3, float, nufft_float_complex, finufft_opts);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
