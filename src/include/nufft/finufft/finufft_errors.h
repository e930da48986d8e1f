/* FINUFFT's statuses. Only those with a comment are ever returned here. */
#ifndef NUFFT_FINUFFT_ERRORS_H
#define NUFFT_FINUFFT_ERRORS_H

enum {
  FINUFFT_WARN_EPS_TOO_SMALL = 1,
  FINUFFT_ERR_MAXNALLOC = 2, /* The plan would need more memory than there is. */
  FINUFFT_ERR_SPREAD_BOX_SMALL = 3,
  FINUFFT_ERR_SPREAD_PTS_OUT_RANGE = 4,
  FINUFFT_ERR_SPREAD_ALLOC = 5,
  FINUFFT_ERR_SPREAD_DIR = 6,
  FINUFFT_ERR_UPSAMPFAC_TOO_SMALL = 7,
  FINUFFT_ERR_HORNER_WRONG_BETA = 8,
  FINUFFT_ERR_NTRANS_NOTVALID = 9, /* Fewer than one vector. */
  FINUFFT_ERR_TYPE_NOTVALID = 10,  /* The type is not 1, 2 or 3. */
  FINUFFT_ERR_ALLOC = 11,          /* An allocation failed. */
  FINUFFT_ERR_DIM_NOTVALID = 12,   /* The dimension is not 1, 2 or 3. */
  FINUFFT_ERR_SPREAD_THREAD_NOTVALID = 13,
  FINUFFT_ERR_NDATA_NOTVALID = 14, /* A negative number of modes. */
  FINUFFT_ERR_CUDA_FAILURE = 15,   /* The GPU is absent, or has failed. */
  FINUFFT_ERR_PLAN_NOTVALID = 16,  /* The plan is null. */
  FINUFFT_ERR_METHOD_NOTVALID = 17,
  FINUFFT_ERR_BINSIZE_NOTVALID = 18,
  FINUFFT_ERR_INSUFFICIENT_SHMEM = 19,
  FINUFFT_ERR_NUM_NU_PTS_INVALID = 20, /* A negative or impossible number of points. */
  FINUFFT_ERR_INVALID_ARGUMENT = 21,   /* Such as a null array, or a coordinate that is NaN. */
  FINUFFT_ERR_LOCK_FUNS_INVALID = 22,
  FINUFFT_ERR_NTHREADS_NOTVALID = 23, /* A negative number of threads. */
  FINUFFT_ERR_KERFORMULA_NOTVALID = 24,
  FINUFFT_ERR_UNKNOWN_EXCEPTION = 25, /* A fault in the library. */
  FINUFFT_ERR_EPS_TOO_SMALL = 26,     /* eps is under 1e-20, or no number. */
  FINUFFT_ERR_PSWF_SETUP = 27
};

#endif
