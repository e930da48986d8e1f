// Compiles for the GPU the steps and reductions of the proximal solver and its penalties.

#include "cuda/vector_work.cuh"
#include "solve/proximal_steps.hpp"
#include "solve/variation_steps.hpp"
#include "solve/wavelet_steps.hpp"

namespace nufft::cuda {

#define NUFFT_PROXIMAL_STEPS(Real)              \
  NUFFT_CUDA_REDUCTION(MeasurePeak<Real>);      \
  NUFFT_CUDA_REDUCTION(MeasureInner<Real>);     \
  NUFFT_CUDA_REDUCTION(MeasureObjective<Real>); \
  NUFFT_CUDA_REDUCTION(Descend<Real>);          \
  NUFFT_CUDA_STEP(ScaleRows<Real>);             \
  NUFFT_CUDA_STEP(FillWithNoise<Real>);         \
  NUFFT_CUDA_STEP(AverageBlocks<Real, 1>);      \
  NUFFT_CUDA_STEP(AverageBlocks<Real, 2>);      \
  NUFFT_CUDA_STEP(AverageBlocks<Real, 3>);      \
  NUFFT_CUDA_STEP(ClipDetails<Real, 1>);        \
  NUFFT_CUDA_STEP(ClipDetails<Real, 2>);        \
  NUFFT_CUDA_STEP(ClipDetails<Real, 3>);        \
  NUFFT_CUDA_STEP(RemoveDetails<Real>);         \
  NUFFT_CUDA_STEP(SubtractDivergence<Real>);    \
  NUFFT_CUDA_STEP(AscendDual<Real>);            \
  NUFFT_CUDA_STEP(MeasureVariation<Real>)

NUFFT_PROXIMAL_STEPS(float);
NUFFT_PROXIMAL_STEPS(double);

}  // namespace nufft::cuda
