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

/* Each struct opens with its size. Later versions add members at the end only, and take the struct
   of every earlier release. Where a call has the parameter `size`, pass sizeof the struct. */

/* Start from nufft_default_options. */
typedef struct nufft_options {
  int64_t size;            /* Of this struct as the caller was compiled with it. */
  int dimensions;          /* 1 to 3 */
  int precision;           /* Of values, coefficients and weights; NUFFT_DOUBLE. */
  int64_t modes[3];        /* In C order. */
  double tolerance;        /* The most relative l2 error against the exact sum; 1e-5. */
  double scale;            /* Multiplies both types; 1. */
  double spacing[3];       /* In place of units: the phase is 2 pi k spacing x. All 0 for none. */
  double origin[3];        /* Subtracted from the coordinates. */
  int sign;                /* Of type 1's exponent; +1. Type 2 is its adjoint. */
  int strict;              /* Keep the tolerance for the worst single mode too. */
  int units;               /* NUFFT_RADIANS */
  int mode_order;          /* NUFFT_CENTERED */
  int backend;             /* NUFFT_AUTO: the GPU when one is usable. */
  int device;              /* The GPU's number. */
  int threads;             /* 0 for all cores. */
  int deterministic;       /* The same bits on every run. */
  int external_workspace;  /* The caller will supply it through nufft_set_workspace. */
  int width;               /* Of the window, in cells; 0 to choose. */
  double oversampling;     /* 0 to choose. */
  int64_t batch;           /* Vectors per call to prepare for; 1. */
  int64_t memory_limit;    /* Bytes; 0 for what is free. */
  void* stream;            /* A cudaStream_t of the device. */
  int64_t expected_points; /* Choose the window once, for about this many; 0 to follow them. */
} nufft_options;

/* What a plan chose for its current points. */
typedef struct nufft_info {
  int64_t size;
  int backend;  /* Never NUFFT_AUTO. */
  int gridding; /* 0 where summing every term is cheaper. */
  int width;
  int64_t fine_grid[3]; /* Cells on each of the plan's axes. */
  double beta[3];
  double predicted_error; /* With its safety margin; at most the tolerance. */
  int64_t workspace_bytes;
  int64_t memory_bytes; /* All that the plan holds on its device. */
} nufft_info;

/* One plan serves one thread at a time. A GPU plan takes device memory, and then only queues work
   on its stream, or host memory, and then returns when the result is there. */
typedef struct nufft_plan nufft_plan;

nufft_status nufft_default_options(nufft_options* options, int64_t size);

/* On failure *plan is null. */
nufft_status nufft_create(const nufft_options* options, nufft_plan** plan);
/* Takes null too. */
void nufft_destroy(nufft_plan* plan);

/* Tunes the plan for calls of type 1 or 2 alone, or with 0 for both, from its next points on. On a
   GPU that saves memory and time. The other type still works, but is slower and may allocate the
   first time; nufft_spread and nufft_interpolate are refused. */
nufft_status nufft_expect_type(nufft_plan* plan, int type);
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

/* Spreading alone, onto grids [sets, batch, fine_grid...] whose cell 0 is the origin, and its
   adjoint without the weights. */
nufft_status nufft_spread(nufft_plan* plan, const void* values, void* grids, int64_t batch);
nufft_status nufft_interpolate(nufft_plan* plan, const void* grids, void* values, int64_t batch);
nufft_status nufft_get_info(const nufft_plan* plan, nufft_info* info, int64_t size);

/* ---- Type 3 ---- */

/* results[l] = scale sum_j values[j] exp(sign i t_l.x_j), in one call. Points and targets are
   [count, dimensions] of the given precision, values [options->batch, count] and results
   [options->batch, target_count]. The options' modes are not read. */
nufft_status nufft_type3(const nufft_options* options, const void* points, int64_t count,
                         const void* targets, int64_t target_count, int precision,
                         const void* values, void* results);

/* The same for many calls over the same points. Each call is as its namesake above. */
typedef struct nufft_type3_plan nufft_type3_plan;

nufft_status nufft_type3_create(const nufft_options* options, nufft_type3_plan** plan);
void nufft_type3_destroy(nufft_type3_plan* plan);
nufft_status nufft_type3_set_points(nufft_type3_plan* plan, const void* points, int64_t count,
                                    const void* targets, int64_t target_count, int precision);
nufft_status nufft_type3_set_weights(nufft_type3_plan* plan, const void* weights);
nufft_status nufft_type3_set_stream(nufft_type3_plan* plan, void* stream);
nufft_status nufft_type3_execute(nufft_type3_plan* plan, const void* values, void* results,
                                 int64_t batch);
/* values[j] = scale sum_l results[l] exp(-sign i t_l.x_j): the adjoint without the weights. */
nufft_status nufft_type3_execute_adjoint(nufft_type3_plan* plan, const void* results, void* values,
                                         int64_t batch);
nufft_status nufft_type3_get_info(const nufft_type3_plan* plan, nufft_info* info, int64_t size);

/* ---- Density weights and the inverse ---- */

/* Pipe and Menon's weights [sets, count], of options->precision, with which an unscaled type 1
   undoes an unscaled type 2. `precision` is that of the points. */
nufft_status nufft_density_weights(const nufft_options* options, const void* points, int precision,
                                   int64_t count, int64_t sets, void* weights);

/* Whether the normal operator is applied as a convolution, by two FFTs and no gridding. */
enum { NUFFT_TOEPLITZ_AUTO = 0, NUFFT_TOEPLITZ_ALWAYS = 1, NUFFT_TOEPLITZ_NEVER = 2 };

/* Start from nufft_default_solver_options. */
typedef struct nufft_solver_options {
  int64_t size;
  int iterations;        /* The most to run; 30. */
  int toeplitz;          /* NUFFT_TOEPLITZ_AUTO */
  double residual;       /* Stop at this relative residual of the normal equations; 1e-4. */
  double regularization; /* The factor of norm(f)^2 in the objective; 0. */
} nufft_solver_options;

/* How the last solve went. */
typedef struct nufft_solver_report {
  int64_t size;
  int iterations;          /* Of the image that took the most. */
  int converged;           /* Whether every image reached the residual that was asked for. */
  int toeplitz;            /* Whether the convolution was used. */
  double residual;         /* The largest at the end. */
  const double* residuals; /* [images, iterations + 1], valid until the plan's next solve. */
} nufft_solver_report;

/* Finds by conjugate gradients the f that minimises
     sum_c sum_j weights[j] |type2(maps[c] f)[j] - values[c, j]|^2 + regularization norm(f)^2,
   where type2 is that of a nufft_plan with the same options. */
typedef struct nufft_inverse_plan nufft_inverse_plan;

nufft_status nufft_default_solver_options(nufft_solver_options* solver, int64_t size);
/* `solver` may be null, for the defaults. options->batch counts images, not coils. */
nufft_status nufft_inverse_create(const nufft_options* options, const nufft_solver_options* solver,
                                  nufft_inverse_plan** plan);
void nufft_inverse_destroy(nufft_inverse_plan* plan);
/* Drops any weights, and keeps the coil maps. */
nufft_status nufft_inverse_set_points(nufft_inverse_plan* plan, const void* points, int precision,
                                      int64_t count, int64_t sets);
nufft_status nufft_inverse_set_weights(nufft_inverse_plan* plan, const void* weights);
/* Complex [coils, modes...], which are copied; null for one coil that sees everything alike. */
nufft_status nufft_inverse_set_coil_maps(nufft_inverse_plan* plan, const void* maps, int64_t coils);
nufft_status nufft_inverse_set_regularization(nufft_inverse_plan* plan, double regularization);
nufft_status nufft_inverse_set_stream(nufft_inverse_plan* plan, void* stream);

/* From values [sets, batch, coils, count] to images [sets, batch, modes...], starting at zero. */
nufft_status nufft_inverse_solve(nufft_inverse_plan* plan, const void* values, void* images,
                                 int64_t batch);
/* The same, starting at what the images hold. */
nufft_status nufft_inverse_refine(nufft_inverse_plan* plan, const void* values, void* images,
                                  int64_t batch);
/* values = A images and images = A^H W values, where A is the coil maps and then type 2, and W the
   weights. */
nufft_status nufft_inverse_forward(nufft_inverse_plan* plan, const void* images, void* values,
                                   int64_t batch);
nufft_status nufft_inverse_adjoint(nufft_inverse_plan* plan, const void* values, void* images,
                                   int64_t batch);
/* products = A^H W A images */
nufft_status nufft_inverse_normal(nufft_inverse_plan* plan, const void* images, void* products,
                                  int64_t batch);
/* Solves (A^H W A + regularization) images = right_sides, starting at zero. */
nufft_status nufft_inverse_solve_normal(nufft_inverse_plan* plan, const void* right_sides,
                                        void* images, int64_t batch);
nufft_status nufft_inverse_get_report(const nufft_inverse_plan* plan, nufft_solver_report* report,
                                      int64_t size);
nufft_status nufft_inverse_get_info(const nufft_inverse_plan* plan, nufft_info* info, int64_t size);

/* ---- SAR backprojection ---- */

enum { NUFFT_NO_TAPER = 0, NUFFT_HANN = 1, NUFFT_HAMMING = 2, NUFFT_TAYLOR = 3 };
/* How range profiles are read between samples. Only Kaiser-Bessel promises the tolerance. */
enum { NUFFT_KAISER_BESSEL = 0, NUFFT_NEAREST = 1, NUFFT_LINEAR = 2, NUFFT_CUBIC = 3 };

typedef struct nufft_image_axis {
  double start, step;
  int64_t count;
} nufft_image_axis;

/* image(q) = scale sum_p sum_n values[p, n] exp(sign i 4 pi f_n (|a_p - q| - r_p) / c)
   Start from nufft_default_backprojection. The arrays are in host memory, in hertz, metres and
   radians, and are not needed once the backprojector is made. */
typedef struct nufft_backprojection {
  int64_t size;
  int64_t pulse_count;
  int64_t frequency_count;
  const double* frequencies;        /* [frequency_count] */
  const double* positions;          /* [pulse_count, 3] */
  const double* receiver_positions; /* [pulse_count, 3]. This and the next three may be null. */
  const double* reference_range;    /* [pulse_count] */
  const double* range_correction;   /* [pulse_count], added to the reference range. */
  const double* phase_correction;   /* [pulse_count]: samples are multiplied by exp(+i it). */
  nufft_image_axis x, y;            /* The image is [y.count, x.count]. */
  double z;
  const double* heights;   /* [y.count, x.count], in place of z; or null. */
  const double* pixels;    /* [pixel_count, 3], in place of the grid. */
  int64_t pixel_count;     /* 0 for the grid. */
  int precision;           /* Of the values and the image; NUFFT_DOUBLE. */
  int sign;                /* +1 */
  double tolerance;        /* 1e-5 */
  double scale;            /* 1 */
  int uniform_frequencies; /* Take the line through the first and the last frequency. */
  int taper[2];            /* Over pulses, and over frequencies; NUFFT_NO_TAPER. */
  int interpolation;       /* NUFFT_KAISER_BESSEL */
  int skip_invalid;        /* Leave out pulses and pixels whose geometry is not finite. */
  int width;               /* This and the rest are as in nufft_options. */
  double oversampling;
  int backend, device, threads, deterministic;
  int64_t memory_limit;
  void* stream;
} nufft_backprojection;

typedef struct nufft_backprojection_info {
  int64_t size;
  int backend, gridding, width;
  int ambiguous; /* Some pixels lie beyond the unambiguous range, where the image repeats. */
  double oversampling, beta, predicted_error;
  double unambiguous_range; /* In metres. */
  int64_t skipped_pulses, skipped_pixels, memory_bytes;
} nufft_backprojection_info;

typedef struct nufft_backprojector nufft_backprojector;

nufft_status nufft_default_backprojection(nufft_backprojection* job, int64_t size);
nufft_status nufft_backprojector_create(const nufft_backprojection* job,
                                        nufft_backprojector** plan);
void nufft_backprojector_destroy(nufft_backprojector* plan);
/* Overwrites the image with that of complex values [pulse_count, frequency_count]. */
nufft_status nufft_form_image(nufft_backprojector* plan, const void* values, void* image);
/* Adds consecutive pulses, with values [pulses, frequency_count], to the image. */
nufft_status nufft_add_pulses(nufft_backprojector* plan, int64_t first_pulse, int64_t pulses,
                              const void* values, void* image);
nufft_status nufft_backprojector_get_info(const nufft_backprojector* plan,
                                          nufft_backprojection_info* info, int64_t size);

/* ---- The library ---- */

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
