// Sums every term of a transform in double, for small problems and as the reference for errors.
//
// One thread, one warp or one block takes each output, as the number of terms warrants. The terms
// are added in a fixed order, so the result repeats bit for bit.

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "backend/direct_sum.hpp"
#include "cuda/complex.cuh"
#include "cuda/launch.cuh"

namespace nufft::cuda {
namespace {

/// Kahan's sum: a million equal terms must not drift.
struct CompensatedSum {
  double sum = 0;
  double excess = 0;

  __device__ void add(double term) {
    const double corrected = term - excess;
    const double next = sum + corrected;
    excess = (next - sum) - corrected;
    sum = next;
  }
};

template <typename Input, typename Output>
__device__ void read_cycles(const DirectSum<Input, Output>& sum, std::int64_t point,
                            DoubleDouble (&cycles)[max_dimensions]) {
  for (int axis = 0; axis < max_dimensions; ++axis) {
    if (axis < sum.points.dimensions) {
      cycles[axis] = to_cycles(coordinate_of(sum.points, point, axis), sum.maps[axis]);
    }
  }
}

/// Terms `first`, `first + step`... of one output. `row` counts vectors through the sets.
template <typename Input, typename Output>
__device__ Pair<double> sum_terms(const DirectSum<Input, Output>& sum, std::int64_t row,
                                  std::int64_t output, int first, int step) {
  const std::int64_t first_point = row / sum.vectors * sum.points.count;
  const std::int64_t inputs = sum.inputs();
  double frequency[max_dimensions] = {};
  DoubleDouble cycles[max_dimensions] = {};
  if (sum.towards_points) {
    read_cycles(sum, first_point + output, cycles);
  } else {
    sum.frequency(output, frequency);
  }

  CompensatedSum real;
  CompensatedSum imaginary;
  for (std::int64_t term = first; term < inputs; term += step) {
    const Pair<Input> stored = as_pairs(sum.input)[row * inputs + term];
    Pair<double> value{stored.real, stored.imaginary};
    if (sum.towards_points) {
      sum.frequency(term, frequency);
    } else {
      read_cycles(sum, first_point + term, cycles);
      if (sum.weights != nullptr) value = weighted(value, double{sum.weights[first_point + term]});
    }
    double turns = 0;
    for (int axis = 0; axis < max_dimensions; ++axis) {
      if (axis < sum.points.dimensions) turns += fractional_turns(frequency[axis], cycles[axis]);
    }
    const Phasor factor = phasor(sum.sign * turns);
    real.add(fma(value.real, factor.cosine, -value.imaginary * factor.sine));
    imaginary.add(fma(value.real, factor.sine, value.imaginary * factor.cosine));
  }
  return {real.sum, imaginary.sum};
}

/// `team` threads share the terms of each output: one, a warp or a block.
template <typename Input, typename Output>
__global__ void __launch_bounds__(plain_block)
    sum_outputs(const __grid_constant__ DirectSum<Input, Output> sum, int team,
                std::int64_t first) {
  using WarpSum = cub::WarpReduce<Pair<double>>;
  using BlockSum = cub::BlockReduce<Pair<double>, plain_block>;
  __shared__ WarpSum::TempStorage warp_storage[plain_block / warp_size];
  __shared__ BlockSum::TempStorage block_storage;
  const std::int64_t index = first + thread_index() / team;
  const int member = static_cast<int>(threadIdx.x) % team;
  const bool wanted = index < sum.points.sets * sum.vectors * sum.outputs;
  Pair<double> total{};
  if (wanted) {
    const std::int64_t output = index % sum.outputs;
    total = sum_terms(sum, index / sum.outputs,
                      sum.selection != nullptr ? sum.selection[output] : output, member, team);
  }
  if (team == warp_size) total = WarpSum(warp_storage[threadIdx.x / warp_size]).Sum(total);
  if (team == plain_block) total = BlockSum(block_storage).Sum(total);
  if (wanted && member == 0) {
    as_pairs(sum.output)[index] = {static_cast<Output>(total.real * sum.scale),
                                   static_cast<Output>(total.imaginary * sum.scale)};
  }
}

}  // namespace

template <typename Input, typename Output>
void sum_directly(Device& device, const DirectSum<Input, Output>& sum) {
  // The team follows from one vector's sizes alone, so that its bits do not depend on the batch.
  constexpr std::int64_t enough_threads = 1 << 18;
  constexpr std::int64_t outputs_per_launch = 1 << 30;
  const std::int64_t useful =
      std::min(sum.inputs() / 4, enough_threads / std::max<std::int64_t>(sum.outputs, 1));
  const int team = useful >= plain_block / 2 ? plain_block : useful >= 4 ? warp_size : 1;
  const DeviceScope scope(device);
  const std::int64_t outputs = sum.points.sets * sum.vectors * sum.outputs;
  for (std::int64_t first = 0; first < outputs; first += outputs_per_launch) {
    launch_over("summing directly", scope.stream(),
                std::min(outputs_per_launch, outputs - first) * team)(sum_outputs<Input, Output>,
                                                                      sum, team, first);
  }
}

template void sum_directly(Device&, const DirectSum<float, float>&);
template void sum_directly(Device&, const DirectSum<float, double>&);
template void sum_directly(Device&, const DirectSum<double, double>&);

cudaError_t load_kernels(int& compiled_capability) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, sum_outputs<float, float>);
  compiled_capability = attributes.ptxVersion;
  return status;
}

}  // namespace nufft::cuda
