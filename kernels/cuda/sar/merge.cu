// The two passes of factorised backprojection over every sample of some range profiles.
//
// A thread takes one column, so that a warp reads and writes consecutive samples. Shifting reads a
// few neighbours in one row, which the first-level cache serves. Merging reads dozens of rows, each
// of which has a share in some fifteen merged rows. So a thread keeps the sums of a whole group of
// merged rows, and loads each sample once for all of them.

#include "core/sizes.hpp"
#include "cuda/complex.cuh"
#include "cuda/launch.cuh"
#include "fields/sar/library/factorised/kernels.hpp"

namespace nufft::cuda {
namespace {

constexpr int merge_threads = 128;
/// Of one row, for each thread that shifts, so that it loads each weight once for several.
constexpr int shifted_samples = 4;

template <typename Real>
__global__ void shift_samples(sar::ProfileRows<Real> from, const sar::RowShift<Real>* shifts,
                              int width, sar::ProfileRows<Real> to) {
  const int row = blockIdx.z * to.count + blockIdx.y;
  const sar::RowShift<Real>& shift = shifts[row];
  const int first = blockIdx.x * merge_threads * shifted_samples + threadIdx.x;
  const Pair<Real>* __restrict__ samples = as_pairs(from.row(blockIdx.y)) + shift.first + first;
  Pair<Real> sums[shifted_samples] = {};
  for (int tap = 0; tap < width; ++tap) {
    const Real weight = shift.weights[tap];
#pragma unroll
    for (int own = 0; own < shifted_samples; ++own) {
      if (first + own * merge_threads < to.length)
        add_scaled(sums[own], samples[own * merge_threads + tap], weight);
    }
  }
  const Pair<Real> rotation{shift.rotation.real, shift.rotation.imaginary};
#pragma unroll
  for (int own = 0; own < shifted_samples; ++own) {
    const int sample = first + own * merge_threads;
    if (sample < to.length) as_pairs(to.row(row))[sample] = sums[own] * rotation;
  }
}

template <typename Real>
struct alignas(16) GroupWeights {
  Real of[sar::MergeGroup::size];
};

template <typename Real>
__global__ void merge_samples(sar::ProfileRows<Real> from, const sar::MergeGroup* groups,
                              const Real* weights, sar::ProfileRows<Real> to) {
  constexpr int size = sar::MergeGroup::size;
  const int sample = blockIdx.x * merge_threads + threadIdx.x;
  if (sample >= to.length) return;
  const sar::MergeGroup group = groups[blockIdx.y];
  const auto* __restrict__ shares =
      reinterpret_cast<const GroupWeights<Real>*>(weights + group.first_weight);
  const Pair<Real>* __restrict__ column =
      as_pairs(from.row(blockIdx.z * from.count + group.first)) + sample;
  Pair<Real> sums[size] = {};
#pragma unroll 4
  for (int row = 0; row < group.count; ++row, column += from.length) {
    const Pair<Real> value = *column;
    const GroupWeights<Real> share = shares[row];
#pragma unroll
    for (int own = 0; own < size; ++own) add_scaled(sums[own], value, share.of[own]);
  }
#pragma unroll
  for (int own = 0; own < size; ++own) {
    const int row = blockIdx.y * size + own;
    if (row < to.count) as_pairs(to.row(blockIdx.z * to.count + row))[sample] = sums[own];
  }
}

}  // namespace

template <typename Real>
void shift_rows(Device& device, const sar::ProfileRows<Real>& from,
                const sar::RowShift<Real>* shifts, int width, const sar::ProfileRows<Real>& to) {
  const DeviceScope scope(device);
  const dim3 blocks(divide_up(to.length, merge_threads * shifted_samples), to.count, to.squares);
  Launch{"shifting range profiles", scope.stream(), blocks, merge_threads}(shift_samples<Real>,
                                                                           from, shifts, width, to);
}

template <typename Real>
void merge_rows(Device& device, const sar::ProfileRows<Real>& from, const sar::MergeGroup* groups,
                const Real* weights, const sar::ProfileRows<Real>& to) {
  const DeviceScope scope(device);
  const dim3 blocks(divide_up(to.length, merge_threads), divide_up(to.count, sar::MergeGroup::size),
                    to.squares);
  Launch{"merging range profiles", scope.stream(), blocks, merge_threads}(merge_samples<Real>, from,
                                                                          groups, weights, to);
}

template void shift_rows(Device&, const sar::ProfileRows<float>&, const sar::RowShift<float>*, int,
                         const sar::ProfileRows<float>&);
template void merge_rows(Device&, const sar::ProfileRows<float>&, const sar::MergeGroup*,
                         const float*, const sar::ProfileRows<float>&);
template void shift_rows(Device&, const sar::ProfileRows<double>&, const sar::RowShift<double>*,
                         int, const sar::ProfileRows<double>&);
template void merge_rows(Device&, const sar::ProfileRows<double>&, const sar::MergeGroup*,
                         const double*, const sar::ProfileRows<double>&);

}  // namespace nufft::cuda
