// Compiles for the GPU the element-wise steps and reductions of the layers below the fields.

#include "backend/vector_steps.hpp"
#include "cuda/vector_work.cuh"
#include "operator/ragged_steps.hpp"
#include "operator/real_steps.hpp"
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

NUFFT_CUDA_STEP(MirrorPoints);
NUFFT_CUDA_STEP(PadPoints);
NUFFT_CUDA_STEP(ShiftRealValues<float>);
NUFFT_CUDA_STEP(ShiftRealValues<double>);
NUFFT_CUDA_STEP(UnshiftRealValues<float>);
NUFFT_CUDA_STEP(UnshiftRealValues<double>);
NUFFT_CUDA_STEP(TakeHalfSpectrum<float>);
NUFFT_CUDA_STEP(TakeHalfSpectrum<double>);
NUFFT_CUDA_STEP(GiveHalfSpectrum<float>);
NUFFT_CUDA_STEP(GiveHalfSpectrum<double>);
NUFFT_CUDA_STEP(UnpackRealModes<float>);
NUFFT_CUDA_STEP(UnpackRealModes<double>);
NUFFT_CUDA_STEP(PackRealModes<float>);
NUFFT_CUDA_STEP(PackRealModes<double>);
NUFFT_CUDA_STEP(MirrorValues<float>);
NUFFT_CUDA_STEP(MirrorValues<double>);
NUFFT_CUDA_STEP(JoinMirroredValues<float>);
NUFFT_CUDA_STEP(JoinMirroredValues<double>);
NUFFT_CUDA_STEP(PadValues<float>);
NUFFT_CUDA_STEP(PadValues<double>);
NUFFT_CUDA_STEP(UnpadValues<float>);
NUFFT_CUDA_STEP(UnpadValues<double>);
NUFFT_CUDA_STEP(MoveSets<float>);
NUFFT_CUDA_STEP(MoveSets<double>);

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
