/* cuFINUFFT's C and C++ interface, served by nufft. It is finufft.h's, with arrays in the GPU's
   memory. An execution only queues its work on the plan's stream. */
#ifndef NUFFT_CUFINUFFT_H
#define NUFFT_CUFINUFFT_H

#include <cufft.h>

#include "cufinufft_opts.h"
#include "finufft_errors.h"
#include "finufft_signatures.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Double precision */
typedef struct cufinufft_plan_s* cufinufft_plan;
void cufinufft_default_opts(cufinufft_opts* opts);
int cufinufft_makeplan(int type, int dim, const int64_t* n_modes, int isign, int n_trans,
                       double eps, cufinufft_plan* plan, const cufinufft_opts* opts);
int cufinufft_setpts(cufinufft_plan plan, int64_t count, const double* x, const double* y,
                     const double* z, int target_count, const double* s, const double* t,
                     const double* u);
int cufinufft_execute(cufinufft_plan plan, cuDoubleComplex* c, cuDoubleComplex* f);
int cufinufft_execute_adjoint(cufinufft_plan plan, cuDoubleComplex* c, cuDoubleComplex* f);
int cufinufft_destroy(cufinufft_plan plan);
NUFFT_DECLARE_SIMPLE_CALLS(cufinufft, 1, double, cuDoubleComplex, cufinufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(cufinufft, 2, double, cuDoubleComplex, cufinufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(cufinufft, 3, double, cuDoubleComplex, cufinufft_opts);

/* Single precision */
typedef struct cufinufft_fplan_s* cufinufftf_plan;
int cufinufftf_makeplan(int type, int dim, const int64_t* n_modes, int isign, int n_trans,
                        float eps, cufinufftf_plan* plan, const cufinufft_opts* opts);
int cufinufftf_setpts(cufinufftf_plan plan, int64_t count, const float* x, const float* y,
                      const float* z, int target_count, const float* s, const float* t,
                      const float* u);
int cufinufftf_execute(cufinufftf_plan plan, cuFloatComplex* c, cuFloatComplex* f);
int cufinufftf_execute_adjoint(cufinufftf_plan plan, cuFloatComplex* c, cuFloatComplex* f);
int cufinufftf_destroy(cufinufftf_plan plan);
NUFFT_DECLARE_SIMPLE_CALLS(cufinufftf, 1, float, cuFloatComplex, cufinufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(cufinufftf, 2, float, cuFloatComplex, cufinufft_opts);
NUFFT_DECLARE_SIMPLE_CALLS(cufinufftf, 3, float, cuFloatComplex, cufinufft_opts);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
