// Compiles radar's element-wise steps for the GPU.

#include "cuda/vector_work.cuh"
#include "fields/sar/library/projection_step.hpp"

namespace nufft::cuda {

NUFFT_CUDA_STEP(sar::ProjectSample<float>);
NUFFT_CUDA_STEP(sar::ProjectSample<double>);

}  // namespace nufft::cuda
