// Compiles for the GPU the element-wise steps and reductions of the layers below the fields.

#include "backend/vector_steps.hpp"
#include "cuda/vector_work.cuh"
#include "operator/toeplitz_steps.hpp"
#include "solve/density_steps.hpp"
#include "solve/solver_steps.hpp"
#include "transform/point_steps.hpp"

namespace nufft::cuda {

NUFFT_CUDA_STEP(Modulate<float>);
NUFFT_CUDA_STEP(Modulate<double>);
NUFFT_CUDA_STEP(Demodulate<float>);
NUFFT_CUDA_STEP(Demodulate<double>);
NUFFT_CUDA_STEP(EvaluateI0<float>);
NUFFT_CUDA_STEP(EvaluateI0<double>);

NUFFT_CUDA_REDUCTION(FindBounds);
NUFFT_CUDA_STEP(SampleCoordinates);
NUFFT_CUDA_STEP(PointPhases<float>);
NUFFT_CUDA_STEP(PointPhases<double>);
NUFFT_CUDA_STEP(TargetFactors<float>);
NUFFT_CUDA_STEP(TargetFactors<double>);
NUFFT_CUDA_STEP(CopyGrids<float>);
NUFFT_CUDA_STEP(CopyGrids<double>);

NUFFT_CUDA_STEP(Halve<float>);
NUFFT_CUDA_STEP(Halve<double>);
NUFFT_CUDA_STEP(AddShiftedBlock<float>);
NUFFT_CUDA_STEP(AddShiftedBlock<double>);
NUFFT_CUDA_STEP(Filter<float>);
NUFFT_CUDA_STEP(Filter<double>);

NUFFT_CUDA_STEP(FillWithOnes<float>);
NUFFT_CUDA_STEP(FillWithOnes<double>);
NUFFT_CUDA_STEP(DivideByDensity<float>);
NUFFT_CUDA_STEP(DivideByDensity<double>);
NUFFT_CUDA_STEP(ScaledRealPart<float>);
NUFFT_CUDA_STEP(ScaledRealPart<double>);

NUFFT_CUDA_REDUCTION(FindLeastWeight<float>);
NUFFT_CUDA_REDUCTION(FindLeastWeight<double>);
NUFFT_CUDA_REDUCTION(MeasureRightHandSide<float>);
NUFFT_CUDA_REDUCTION(MeasureRightHandSide<double>);
NUFFT_CUDA_REDUCTION(StartSolver<float>);
NUFFT_CUDA_REDUCTION(StartSolver<double>);
NUFFT_CUDA_REDUCTION(StartFromGuess<float>);
NUFFT_CUDA_REDUCTION(StartFromGuess<double>);
NUFFT_CUDA_REDUCTION(ChooseStep<float>);
NUFFT_CUDA_REDUCTION(ChooseStep<double>);
NUFFT_CUDA_REDUCTION(TakeStep<float>);
NUFFT_CUDA_REDUCTION(TakeStep<double>);
NUFFT_CUDA_STEP(TurnDirection<float>);
NUFFT_CUDA_STEP(TurnDirection<double>);
NUFFT_CUDA_STEP(DeliverSolution<float>);
NUFFT_CUDA_STEP(DeliverSolution<double>);

}  // namespace nufft::cuda
