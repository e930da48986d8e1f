// Compiles radar's element-wise steps for the GPU.

#include "cuda/vector_work.cuh"
#include "fields/sar/library/autofocus_steps.hpp"
#include "fields/sar/library/factorised/kernels.hpp"
#include "fields/sar/library/steps.hpp"

namespace nufft::cuda {

NUFFT_CUDA_STEP(sar::PlaceTones);
NUFFT_CUDA_STEP(sar::BoundSquares);
NUFFT_CUDA_STEP(sar::DeconvolveSamples<float>);
NUFFT_CUDA_STEP(sar::DeconvolveSamples<double>);
NUFFT_CUDA_STEP(sar::UntabulateCells<float>);
NUFFT_CUDA_STEP(sar::UntabulateCells<double>);
NUFFT_CUDA_STEP(sar::UnweighSamples<float>);
NUFFT_CUDA_STEP(sar::UnweighSamples<double>);
NUFFT_CUDA_STEP(sar::ProjectSample<float>);
NUFFT_CUDA_STEP(sar::ProjectSample<double>);
NUFFT_CUDA_STEP(sar::DifferentiateSamples<float>);
NUFFT_CUDA_STEP(sar::DifferentiateSamples<double>);
NUFFT_CUDA_STEP(sar::CopyProfiles<float>);
NUFFT_CUDA_STEP(sar::CopyProfiles<double>);
NUFFT_CUDA_STEP(sar::WeighRows<float>);
NUFFT_CUDA_STEP(sar::WeighRows<double>);
NUFFT_CUDA_STEP(sar::PlaceShifts<float>);
NUFFT_CUDA_STEP(sar::PlaceShifts<double>);
NUFFT_CUDA_STEP(sar::OpenSquares<float>);
NUFFT_CUDA_STEP(sar::OpenSquares<double>);
NUFFT_CUDA_STEP(sar::CloseSquares<float>);
NUFFT_CUDA_STEP(sar::CloseSquares<double>);
NUFFT_CUDA_STEP(sar::WeighByIntensity<float>);
NUFFT_CUDA_STEP(sar::WeighByIntensity<double>);
NUFFT_CUDA_REDUCTION(sar::ImageMagnitude<float>);
NUFFT_CUDA_REDUCTION(sar::ImageMagnitude<double>);
NUFFT_CUDA_REDUCTION(sar::PositionGradient<float>);
NUFFT_CUDA_REDUCTION(sar::PositionGradient<double>);
NUFFT_CUDA_REDUCTION(sar::SumSquaredIntensities<float>);
NUFFT_CUDA_REDUCTION(sar::SumSquaredIntensities<double>);
NUFFT_CUDA_REDUCTION(sar::CorrelatePulses<float>);
NUFFT_CUDA_REDUCTION(sar::CorrelatePulses<double>);

}  // namespace nufft::cuda
