// Compiles for the GPU the element-wise steps of coil maps and of off-resonance.

#include "cuda/vector_work.cuh"
#include "fields/mri/library/coil_steps.hpp"

namespace nufft::cuda {

#define NUFFT_MRI_STEPS(Real)                          \
  NUFFT_CUDA_STEP(mri::ApplyMaps<Real>);               \
  NUFFT_CUDA_STEP(mri::CombineCoils<Real>);            \
  NUFFT_CUDA_STEP(mri::InterpolateAlongLines<Real>);   \
  NUFFT_CUDA_STEP(mri::InterpolateBetweenLines<Real>); \
  NUFFT_CUDA_STEP(mri::AddSquares<Real>);              \
  NUFFT_CUDA_STEP(mri::ChooseGains<Real>);             \
  NUFFT_CUDA_STEP(mri::ApplyGains<Real>);              \
  NUFFT_CUDA_STEP(mri::ApplySegment<Real>);            \
  NUFFT_CUDA_STEP(mri::CropImages<Real>);              \
  NUFFT_CUDA_REDUCTION(mri::MeasureEnergy<Real>)

NUFFT_MRI_STEPS(float);
NUFFT_MRI_STEPS(double);

}  // namespace nufft::cuda
