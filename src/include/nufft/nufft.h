/* The C interface. Every call returns a status, and none lets an exception out. */
#ifndef NUFFT_NUFFT_H
#define NUFFT_NUFFT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum nufft_status {
  NUFFT_OK = 0,
  NUFFT_INPUT_ERROR = 1,    /* An option or an array that cannot be used as given. */
  NUFFT_RESOURCE_ERROR = 2, /* Too little memory. */
  NUFFT_DEVICE_ERROR = 3,   /* The GPU that was asked for is absent, or has failed. */
  NUFFT_INTERNAL_ERROR = 4
} nufft_status;

enum { NUFFT_SINGLE = 1, NUFFT_DOUBLE = 2 };
enum { NUFFT_AUTO = 0, NUFFT_GPU = 1, NUFFT_CPU = 2, NUFFT_DIRECT = 3 };
/* The period of a coordinate: 2 pi, 1, or the number of modes on its axis. */
enum { NUFFT_RADIANS = 0, NUFFT_CYCLES = 1, NUFFT_CYCLES_PER_FOV = 2 };
enum { NUFFT_CENTERED = 0, NUFFT_FFT_ORDER = 1 };

/* Start from nufft_default_options. Later versions add members at the end only. */
typedef struct nufft_options {
  int64_t size;           /* Of this struct as the caller was compiled with it. */
  int dimensions;         /* 1 to 3 */
  int precision;          /* Of values, coefficients and weights; NUFFT_DOUBLE. */
  int64_t modes[3];       /* In C order. */
  double tolerance;       /* The most relative l2 error against the exact sum; 1e-5. */
  double scale;           /* Multiplies both types; 1. */
  double spacing[3];      /* In place of units: the phase is 2 pi k spacing x. All 0 for none. */
  double origin[3];       /* Subtracted from the coordinates. */
  int sign;               /* Of type 1's exponent; +1. Type 2 is its adjoint. */
  int strict;             /* Keep the tolerance for the worst single mode too. */
  int units;              /* NUFFT_RADIANS */
  int mode_order;         /* NUFFT_CENTERED */
  int backend;            /* NUFFT_AUTO: the GPU when one is usable. */
  int device;             /* The GPU's number. */
  int threads;            /* 0 for all cores. */
  int deterministic;      /* The same bits on every run. */
  int external_workspace; /* The caller will supply it through nufft_set_workspace. */
  int width;              /* Of the window, in cells; 0 to choose. */
  double oversampling;    /* 0 to choose. */
  int64_t batch;          /* Vectors per call to prepare for; 1. */
  int64_t memory_limit;   /* Bytes; 0 for what is free. */
  void* stream;           /* A cudaStream_t of the device. */
} nufft_options;

/* One plan serves one thread at a time. A GPU plan takes device memory, and then only queues work
   on its stream, or host memory, and then returns when the result is there. */
typedef struct nufft_plan nufft_plan;

/* Pass sizeof *options. */
nufft_status nufft_default_options(nufft_options* options, int64_t size);

/* On failure *plan is null. */
nufft_status nufft_create(const nufft_options* options, nufft_plan** plan);
/* Takes null too. */
void nufft_destroy(nufft_plan* plan);

/* Coordinates [sets, count, dimensions] of the given precision, which is free of the plan's. Each
   set is a transform of its own. They are not needed afterwards. Drops any weights. */
nufft_status nufft_set_points(nufft_plan* plan, const void* points, int precision, int64_t count,
                              int64_t sets);
/* The same from one array [sets, count] for each axis; those beyond the plan's are not read. */
nufft_status nufft_set_axes(nufft_plan* plan, const void* axis0, const void* axis1,
                            const void* axis2, int precision, int64_t count, int64_t sets);
/* Real numbers [sets, count] for type 1, which are copied; null for none. */
nufft_status nufft_set_weights(nufft_plan* plan, const void* weights);

/* What the current points need as a workspace. */
nufft_status nufft_workspace_bytes(const nufft_plan* plan, int64_t* bytes);
/* Memory of the plan's device, aligned to 256 bytes. It holds nothing between calls. */
nufft_status nufft_set_workspace(nufft_plan* plan, void* workspace, int64_t bytes);
/* Later work goes on this cudaStream_t, after what is queued on the one before. */
nufft_status nufft_set_stream(nufft_plan* plan, void* stream);

/* Complex values [sets, batch, count] and coefficients [sets, batch, modes...].
   type 1: coefficients[k] = scale sum_j weights[j] values[j] exp(sign i k.x_j)
   type 2: values[j] = scale sum_k coefficients[k] exp(-sign i k.x_j) */
nufft_status nufft_type1(nufft_plan* plan, const void* values, void* coefficients, int64_t batch);
nufft_status nufft_type2(nufft_plan* plan, const void* coefficients, void* values, int64_t batch);

/* results[l] = scale sum_j values[j] exp(sign i t_l.x_j), in one call. Points and targets are
   [count, dimensions] of the given precision, values [options->batch, count] and results
   [options->batch, target_count]. The options' modes are not read. */
nufft_status nufft_type3(const nufft_options* options, const void* points, int64_t count,
                         const void* targets, int64_t target_count, int precision,
                         const void* values, void* results);

/* The message of this thread's last call that failed, valid until its next one does. */
const char* nufft_last_error(void);
/* Such as "0.1.0". */
const char* nufft_version(void);
/* The modified Bessel function I0, within 4 ulp. */
double nufft_i0(double x);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
