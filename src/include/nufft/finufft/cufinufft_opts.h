/* cuFINUFFT's options. Members without a comment tune that library, and have no effect here. */
#ifndef NUFFT_CUFINUFFT_OPTS_H
#define NUFFT_CUFINUFFT_OPTS_H

typedef struct cufinufft_opts {
  double upsampfac; /* Shapes the window under gpu_spreadinterponly. Otherwise we choose it. */
  int gpu_method;
  int gpu_sort;
  int gpu_binsizex, gpu_binsizey, gpu_binsizez;
  int gpu_obinsizex, gpu_obinsizey, gpu_obinsizez;
  int gpu_maxsubprobsize;
  int gpu_kerevalmeth;
  int gpu_spreadinterponly; /* As finufft_opts's spreadinterponly. */
  int gpu_maxbatchsize;
  int gpu_device_id; /* The GPU's number. */
  void* gpu_stream;  /* The cudaStream_t on which all work is queued. */
  int modeord;       /* As in finufft_opts. */
  int gpu_np;
  int debug;
} cufinufft_opts;

#endif
