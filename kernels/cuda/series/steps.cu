// Compiles the periodogram's element-wise steps for the GPU.

#include "cuda/vector_work.cuh"
#include "fields/series/library/steps.hpp"

namespace nufft::cuda {

NUFFT_CUDA_STEP(series::Modulate<float>);
NUFFT_CUDA_STEP(series::Modulate<double>);
NUFFT_CUDA_STEP(series::SolveFit<float>);
NUFFT_CUDA_STEP(series::SolveFit<double>);
NUFFT_CUDA_STEP(series::FinishPower<float>);
NUFFT_CUDA_STEP(series::FinishPower<double>);
NUFFT_CUDA_REDUCTION(series::FindPeak<float>);
NUFFT_CUDA_REDUCTION(series::FindPeak<double>);

}  // namespace nufft::cuda
