/* FINUFFT's options. Members without a comment tune that library, and have no effect here. */
#ifndef NUFFT_FINUFFT_OPTS_H
#define NUFFT_FINUFFT_OPTS_H

typedef struct finufft_opts {
  int modeord;          /* 0: modes from -N/2 upward. 1: from 0 upward, then the negative ones. */
  int spreadinterponly; /* Types 1 and 2 only spread and interpolate, on a grid of the modes' size.
                         */
  int debug;
  int spread_debug;
  int showwarn; /* Print the cause of a failure on stderr; 1. */
  int nthreads; /* 0 for all cores. */
  int fftw;
  int spread_sort;
  int spread_kerevalmeth;
  int spread_kerpad;
  double upsampfac; /* Shapes the window under spreadinterponly. Otherwise we choose it. */
  int spread_thread;
  int maxbatchsize;
  int spread_nthr_atomic;
  int spread_max_sp_size;
  int spread_kerformula;
  __extension__ union { /* Take even an absurdly small eps. Versions spell this in two ways. */
    int allow_eps_too_small;
    int allow_tol_too_small;
  };
  void (*fftw_lock_fun)(void*);
  void (*fftw_unlock_fun)(void*);
  void* fftw_lock_data;
} finufft_opts;

enum { FINUFFT_FFT_DEFAULT = 64 };

#endif
