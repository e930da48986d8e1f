// A program for cuFINUFFT's guru calls, on a stream of its own.
#include <cuda_runtime.h>
#include <cufinufft.h>

#include <complex>
#include <cstdio>

int main() {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cufinufft_opts opts;
  cufinufft_default_opts(&opts);
  opts.gpu_stream = stream;
  const int64_t modes[] = {4, 3, 1};
  cufinufftf_plan plan = nullptr;
  if (cufinufftf_makeplan(1, 2, modes, +1, 1, 1e-5F, &plan, &opts) == FINUFFT_ERR_CUDA_FAILURE) {
    std::puts("no GPU");
    return 0;
  }
  const float given[] = {2, 0, 0.3F, -1.1F};  // The value, x and y.
  std::complex<float> image[3][4];
  float* input = nullptr;
  cuFloatComplex* output = nullptr;
  cudaMalloc(&input, sizeof given);
  cudaMalloc(&output, sizeof image);
  cudaMemcpyAsync(input, given, sizeof given, cudaMemcpyDefault, stream);
  int status =
      cufinufftf_setpts(plan, 1, input + 2, input + 3, nullptr, 0, nullptr, nullptr, nullptr);
  status |= cufinufftf_execute(plan, reinterpret_cast<cuFloatComplex*>(input), output);
  cudaMemcpyAsync(image, output, sizeof image, cudaMemcpyDefault, stream);
  cudaStreamSynchronize(stream);
  status |= cufinufftf_destroy(plan);
  const bool is_right = status == 0 && std::abs(image[0][3] - std::polar(2.0F, 1.4F)) < 1e-4F;
  std::puts(is_right ? "right" : "wrong");
}
