// Compiles the element-wise steps of wide-field imaging and of CLEAN for the GPU.

#include "cuda/vector_work.cuh"
#include "fields/radio/library/clean_steps.hpp"
#include "fields/radio/library/image_steps.hpp"
#include "fields/radio/library/sample_steps.hpp"

namespace nufft::cuda {

#define NUFFT_RADIO_STEPS(Real)                     \
  NUFFT_CUDA_STEP(radio::SortChunk<Real>);          \
  NUFFT_CUDA_STEP(radio::GatherValue<Real>);        \
  NUFFT_CUDA_STEP(radio::ScatterValue<Real>);       \
  NUFFT_CUDA_STEP(radio::PlaceSample<Real>);        \
  NUFFT_CUDA_STEP(radio::ApplyTap<Real>);           \
  NUFFT_CUDA_STEP(radio::AddGrid<Real>);            \
  NUFFT_CUDA_STEP(radio::TabulateCorrection<Real>); \
  NUFFT_CUDA_STEP(radio::CorrectImage<Real>);       \
  NUFFT_CUDA_STEP(radio::ClearPixel<Real>);         \
  NUFFT_CUDA_STEP(radio::AddPlane<Real>);           \
  NUFFT_CUDA_STEP(radio::FillPlane<Real>);          \
  NUFFT_CUDA_STEP(radio::SubtractModel<Real>);      \
  NUFFT_CUDA_REDUCTION(radio::ImageVariance<Real>); \
  NUFFT_CUDA_REDUCTION(radio::SubtractAndFindPeak<Real>)

NUFFT_CUDA_STEP(radio::AddUpGroup);
NUFFT_RADIO_STEPS(float);
NUFFT_RADIO_STEPS(double);

}  // namespace nufft::cuda
