// The two passes of factorised backprojection over every sample of some range profiles.
//
// Their weights are real, so a row is taken as plain numbers, two to a sample, and a thread takes
// whole rows. Shifting sums a few neighbours within one row. Merging sums dozens of rows into each
// of a group of rows, a stretch at a time so that the sums stay in the first-level cache. The loops
// are plain, and the compiler vectorises them once for each Highway target.

#include "fields/sar/library/factorised/kernels.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "cpu/parallel.hpp"
#include "cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sar/merge.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

constexpr int stretch = 512;  ///< Numbers.
constexpr int terms_per_pass = 4;

/// Adds `terms` weighted rows, which lie `stride` numbers apart, four to each pass over the sums.
template <typename Real>
HWY_INLINE void add_rows(const Real* HWY_RESTRICT rows, std::int64_t stride, const Real* weights,
                         int weight_stride, int terms, int count, Real* HWY_RESTRICT sums) {
  for (int first = 0; first < terms; first += terms_per_pass) {
    Real weight[terms_per_pass];
    const Real* row[terms_per_pass];
    for (int term = 0; term < terms_per_pass; ++term) {
      weight[term] = first + term < terms ? weights[(first + term) * weight_stride] : 0;
      row[term] = rows + std::min(first + term, terms - 1) * stride;
    }
    if (weight[0] == 0 && weight[1] == 0 && weight[2] == 0 && weight[3] == 0) continue;
    for (int at = 0; at < count; ++at) {
      sums[at] += (weight[0] * row[0][at] + weight[1] * row[1][at]) +
                  (weight[2] * row[2][at] + weight[3] * row[3][at]);
    }
  }
}

template <typename Real>
void shift_row(const std::complex<Real>* from, const sar::RowShift<Real>& shift, int width,
               std::complex<Real>* to, int length) {
  const Number<Real> rotation = shift.rotation;
  for (int first = 0; first < 2 * length; first += stretch) {
    const int count = std::min(stretch, 2 * length - first);
    alignas(64) Real sums[stretch] = {};
    add_rows(reinterpret_cast<const Real*>(from + shift.first) + first, 2, shift.weights, 1, width,
             count, sums);
    Real* HWY_RESTRICT out = reinterpret_cast<Real*>(to) + first;
    for (int at = 0; at < count; at += 2) {
      out[at] = sums[at] * rotation.real - sums[at + 1] * rotation.imaginary;
      out[at + 1] = sums[at] * rotation.imaginary + sums[at + 1] * rotation.real;
    }
  }
}

/// `to` holds just the group's rows.
template <typename Real>
void merge_group(const sar::ProfileRows<Real>& from, const sar::MergeGroup& group,
                 const Real* weights, const sar::ProfileRows<Real>& to) {
  constexpr int size = sar::MergeGroup::size;
  const int numbers = 2 * to.length;
  for (int first = 0; first < numbers; first += stretch) {
    const int count = std::min(stretch, numbers - first);
    alignas(64) Real sums[size][stretch] = {};
    for (int row = 0; row < group.count; row += terms_per_pass) {
      const Real* rows = reinterpret_cast<const Real*>(from.row(group.first + row)) + first;
      for (int own = 0; own < to.count; ++own) {
        add_rows(rows, numbers, weights + group.first_weight + row * size + own, size,
                 std::min(terms_per_pass, group.count - row), count, sums[own]);
      }
    }
    for (int own = 0; own < to.count; ++own) {
      std::copy_n(sums[own], count, reinterpret_cast<Real*>(to.row(own)) + first);
    }
  }
}

}  // namespace

void shift_single_row(const std::complex<float>* from, const sar::RowShift<float>& shift, int width,
                      std::complex<float>* to, int length) {
  shift_row(from, shift, width, to, length);
}
void merge_single_group(const sar::ProfileRows<float>& from, const sar::MergeGroup& group,
                        const float* weights, const sar::ProfileRows<float>& to) {
  merge_group(from, group, weights, to);
}
void shift_double_row(const std::complex<double>* from, const sar::RowShift<double>& shift,
                      int width, std::complex<double>* to, int length) {
  shift_row(from, shift, width, to, length);
}
void merge_double_group(const sar::ProfileRows<double>& from, const sar::MergeGroup& group,
                        const double* weights, const sar::ProfileRows<double>& to) {
  merge_group(from, group, weights, to);
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(shift_single_row);
HWY_EXPORT(shift_double_row);
HWY_EXPORT(merge_single_group);
HWY_EXPORT(merge_double_group);

template <typename Real>
void shift_rows(Device& device, const sar::ProfileRows<Real>& from,
                const sar::RowShift<Real>* shifts, int width, const sar::ProfileRows<Real>& to) {
  for_each_item(threads_for(device, 2e-9 * to.count * to.length), to.count,
                [&](int, std::int64_t row) {
                  if constexpr (sizeof(Real) == 4) {
                    HWY_DYNAMIC_DISPATCH(shift_single_row)(from.row(row), shifts[row], width,
                                                           to.row(row), to.length);
                  } else {
                    HWY_DYNAMIC_DISPATCH(shift_double_row)(from.row(row), shifts[row], width,
                                                           to.row(row), to.length);
                  }
                });
}

template <typename Real>
void merge_rows(Device& device, const sar::ProfileRows<Real>& from, const sar::MergeGroup* groups,
                const Real* weights, const sar::ProfileRows<Real>& to) {
  const int size = sar::MergeGroup::size;
  const int threads = threads_for(device, 4e-9 * from.count * to.length);
  for_each_item(threads, divide_up(to.count, size), [&](int, std::int64_t group) {
    const int first = static_cast<int>(group) * size;
    const sar::ProfileRows<Real> own{to.row(first), std::min(size, to.count - first), to.length};
    if constexpr (sizeof(Real) == 4) {
      HWY_DYNAMIC_DISPATCH(merge_single_group)(from, groups[group], weights, own);
    } else {
      HWY_DYNAMIC_DISPATCH(merge_double_group)(from, groups[group], weights, own);
    }
  });
}

template void shift_rows(Device&, const sar::ProfileRows<float>&, const sar::RowShift<float>*, int,
                         const sar::ProfileRows<float>&);
template void merge_rows(Device&, const sar::ProfileRows<float>&, const sar::MergeGroup*,
                         const float*, const sar::ProfileRows<float>&);
template void shift_rows(Device&, const sar::ProfileRows<double>&, const sar::RowShift<double>*,
                         int, const sar::ProfileRows<double>&);
template void merge_rows(Device&, const sar::ProfileRows<double>&, const sar::MergeGroup*,
                         const double*, const sar::ProfileRows<double>&);

}  // namespace nufft::cpu
#endif
