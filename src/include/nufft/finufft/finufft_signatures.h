/* The calls that take the whole problem at once, for finufft.h and cufinufft.h. For example,
   NUFFT_DECLARE_SIMPLE_CALLS(finufft, 2, ...) declares finufft2d1, finufft2d1many, finufft2d2,
   finufft2d2many, finufft2d3 and finufft2d3many. */
#ifndef NUFFT_FINUFFT_SIGNATURES_H
#define NUFFT_FINUFFT_SIGNATURES_H

#include <stdint.h>

/* One name for each axis, each after the type T. The first axis is the fastest in memory. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define NUFFT_POINTS_1(T) T x
#define NUFFT_POINTS_2(T) T x, T y
#define NUFFT_POINTS_3(T) T x, T y, T z
#define NUFFT_TARGETS_1(T) T s
#define NUFFT_TARGETS_2(T) T s, T t
#define NUFFT_TARGETS_3(T) T s, T t, T u
#define NUFFT_MODES_1(T) T n1
#define NUFFT_MODES_2(T) T n1, T n2
#define NUFFT_MODES_3(T) T n1, T n2, T n3

/* Type 1 reads the values `c` at the points and writes the modes `f`; type 2 does the reverse; type
   3 reads `c` and writes `f` at the targets. `opts` may be null. */
#define NUFFT_TYPE1_PARAMETERS(D, Real, Complex, Opts)                                 \
  int64_t count, NUFFT_POINTS_##D(const Real*), const Complex *c, int isign, Real eps, \
      NUFFT_MODES_##D(int64_t), Complex *f, const Opts *opts
#define NUFFT_TYPE2_PARAMETERS(D, Real, Complex, Opts)                           \
  int64_t count, NUFFT_POINTS_##D(const Real*), Complex *c, int isign, Real eps, \
      NUFFT_MODES_##D(int64_t), const Complex *f, const Opts *opts
#define NUFFT_TYPE3_PARAMETERS(D, Real, Complex, Opts)                                 \
  int64_t count, NUFFT_POINTS_##D(const Real*), const Complex *c, int isign, Real eps, \
      int64_t target_count, NUFFT_TARGETS_##D(const Real*), Complex *f, const Opts *opts

#define NUFFT_DECLARE_SIMPLE_CALLS(prefix, D, Real, Complex, Opts)                    \
  int prefix##D##d1(NUFFT_TYPE1_PARAMETERS(D, Real, Complex, Opts));                  \
  int prefix##D##d2(NUFFT_TYPE2_PARAMETERS(D, Real, Complex, Opts));                  \
  int prefix##D##d3(NUFFT_TYPE3_PARAMETERS(D, Real, Complex, Opts));                  \
  int prefix##D##d1many(int n_trans, NUFFT_TYPE1_PARAMETERS(D, Real, Complex, Opts)); \
  int prefix##D##d2many(int n_trans, NUFFT_TYPE2_PARAMETERS(D, Real, Complex, Opts)); \
  int prefix##D##d3many(int n_trans, NUFFT_TYPE3_PARAMETERS(D, Real, Complex, Opts))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
