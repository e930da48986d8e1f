// Scales values for the fixed-point grids, and turns the finished sums back into floating point.
//
// No cell can exceed the sum of the magnitudes of its vector's values. So that sum, found in a
// fixed order, gives the power of two that fills 62 bits and cannot overflow.

#include <cub/block/block_reduce.cuh>

#include "cuda/fixed_point.cuh"
#include "cuda/launch.cuh"

namespace nufft::cuda {
namespace {

/// The exponent of a grid whose values are not all finite.
constexpr int no_exponent = -100000;
/// Sums stay under 2 to this, but for the few percent by which a fitted window may pass 1.
constexpr int sum_bits = 62;
constexpr int max_parts = 1024;

/// Blocks that share the values of one grid.
int parts_for(std::int64_t points) {
  return static_cast<int>(std::clamp<std::int64_t>(points / 8192, 1, max_parts));
}

/// In a fixed order. Only thread 0 gets the result.
__device__ double block_sum(double term) {
  using Reduce = cub::BlockReduce<double, plain_block>;
  __shared__ Reduce::TempStorage storage;
  return Reduce(storage).Sum(term);
}

template <typename Real>
__global__ void __launch_bounds__(plain_block)
    bound_parts(const Pair<Real>* values, const Real* weights, std::int64_t points,
                std::int64_t vectors, int parts, double* bounds) {
  const std::int64_t grid = blockIdx.x / parts;
  Real sum = 0;
#pragma unroll 4
  for (std::int64_t point = blockIdx.x % parts * plain_block + threadIdx.x; point < points;
       point += parts * plain_block) {
    Pair<Real> value = values[grid * points + point];
    if (weights != nullptr) value = weighted(value, weights[grid / vectors * points + point]);
    sum += fabs(value.real) + fabs(value.imaginary);
  }
  const double total = block_sum(sum);
  if (threadIdx.x == 0) bounds[blockIdx.x] = total;
}

__global__ void __launch_bounds__(plain_block)
    choose_exponents(const double* bounds, int parts, int* exponents) {
  double sum = 0;
  for (int part = static_cast<int>(threadIdx.x); part < parts; part += plain_block)
    sum += bounds[std::int64_t{blockIdx.x} * parts + part];
  const double total = block_sum(sum);
  if (threadIdx.x != 0) return;
  exponents[blockIdx.x] = !isfinite(total) ? no_exponent
                          : total == 0     ? 0
                                           : sum_bits - 1 - ilogb(total);
}

template <typename Real>
__device__ Real to_real(unsigned long long word, Real low, int exponent) {
  if (exponent == no_exponent) return static_cast<Real>(NAN);
  return ldexp(static_cast<Real>(static_cast<long long>(word)) + low, -exponent);
}

/// A thread takes one 16-byte word of the result. Blocks are (stretch of a grid, grid).
template <typename Real>
__global__ void __launch_bounds__(plain_block)
    convert_sums(FixedPointGrids<Real> sums, std::int64_t grid_words, std::int64_t first_grid,
                 Pair<Real>* result) {
  if (thread_index() >= grid_words) return;
  const std::int64_t grid = first_grid + blockIdx.y;
  const std::int64_t index = grid * grid_words + thread_index();
  const int exponent = sums.exponents[grid];
  if constexpr (sizeof(Real) == 4) {
    float parts[4];
    for (int part = 0; part < 4; ++part)
      parts[part] = to_real(sums.words[part * (sums.cells / 2) + index], 0.0F, exponent);
    reinterpret_cast<float4*>(result)[index] = {parts[0], parts[1], parts[2], parts[3]};
  } else {
    const ulonglong2 high = reinterpret_cast<const ulonglong2*>(sums.words)[index];
    const longlong2 low = sums.low_words == nullptr
                              ? longlong2{}
                              : reinterpret_cast<const longlong2*>(sums.low_words)[index];
    constexpr double unit = 1.0 / (1LL << low_word_bits);
    result[index] = {to_real(high.x, static_cast<double>(low.x) * unit, exponent),
                     to_real(high.y, static_cast<double>(low.y) * unit, exponent)};
  }
}

template <typename Real>
std::int64_t word_bytes(std::int64_t cells, int words_per_number) {
  return sizeof(Real) == 4 || words_per_number == 2 ? 16 * cells : 0;
}

std::int64_t bound_count(std::int64_t grids, std::int64_t points) {
  return grids * parts_for(points);
}

}  // namespace

template <typename Real>
std::int64_t FixedPointGrids<Real>::scratch_bytes(const Sizes& sizes) {
  return word_bytes<Real>(sizes.grids * sizes.grid_cells, sizes.words_per_number) +
         8 * bound_count(sizes.grids, sizes.points) + 4 * sizes.grids;
}

template <typename Real>
FixedPointGrids<Real> FixedPointGrids<Real>::place(const Sizes& sizes, Pair<Real>* grids,
                                                   std::byte* scratch) {
  FixedPointGrids sums{.grids = sizes.grids, .cells = sizes.grids * sizes.grid_cells};
  auto* spare = reinterpret_cast<unsigned long long*>(scratch);
  sums.words = sizeof(Real) == 4 ? spare : reinterpret_cast<unsigned long long*>(grids);
  sums.low_words = sizes.words_per_number == 2 ? spare : nullptr;
  sums.partial_bounds =
      reinterpret_cast<double*>(scratch + word_bytes<Real>(sums.cells, sizes.words_per_number));
  sums.exponents =
      reinterpret_cast<int*>(sums.partial_bounds + bound_count(sizes.grids, sizes.points));
  return sums;
}

template <typename Real>
void FixedPointGrids<Real>::begin(const Pair<Real>* values, const Real* weights,
                                  std::int64_t points, std::int64_t vectors,
                                  cudaStream_t stream) const {
  const int parts = parts_for(points);
  Launch{"scaling the values", stream, static_cast<unsigned>(grids * parts), plain_block}(
      bound_parts<Real>, values, weights, points, vectors, parts, partial_bounds);
  Launch{"scaling the values", stream, static_cast<unsigned>(grids), plain_block}(
      choose_exponents, partial_bounds, parts, exponents);
  for (unsigned long long* array : {words, low_words}) {
    if (array != nullptr)
      check(cudaMemsetAsync(array, 0, 16 * cells, stream), "clearing the grids");
  }
}

template <typename Real>
void FixedPointGrids<Real>::finish(Pair<Real>* result, cudaStream_t stream) const {
  const std::int64_t grid_words = cells / grids * std::int64_t{sizeof(Pair<Real>)} / 16;
  in_block_rows(grids, [&](std::int64_t first, unsigned rows) {
    Launch launch = launch_over("converting the grids", stream, grid_words);
    launch.blocks.y = rows;
    launch(convert_sums<Real>, *this, grid_words, first, result);
  });
}

template struct FixedPointGrids<float>;
template struct FixedPointGrids<double>;

}  // namespace nufft::cuda
