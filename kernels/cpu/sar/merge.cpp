// The two passes of factorised backprojection over every sample of some range profiles.
//
// Their weights are real, so a row is taken as plain numbers, two to a sample, and a thread takes
// whole rows. Shifting sums a few neighbours within one row. Merging reads dozens of rows, each of
// which has a share in some fifteen merged rows. So it keeps one vector of sums for each of a group
// of merged rows, and loads each vector once for all of them.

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

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `work(first)` for each vector of a row, which has at least 16 numbers. The last vector
/// overlaps the one before.
template <class Tag, typename Work>
HWY_INLINE void for_each_vector(Tag tag, int numbers, const Work& work) {
  const auto lanes = static_cast<int>(hn::Lanes(tag));
  for (int first = 0; first < numbers; first += lanes) work(std::min(first, numbers - lanes));
}

template <typename Real>
void shift_row(const std::complex<Real>* from, const sar::RowShift<Real>& shift, int width,
               std::complex<Real>* to, int length) {
  const hn::CappedTag<Real, 16> tag;
  const auto cosine = hn::Set(tag, shift.rotation.real);
  const auto sines =
      hn::OddEven(hn::Set(tag, shift.rotation.imaginary), hn::Set(tag, -shift.rotation.imaginary));
  const auto* numbers = reinterpret_cast<const Real*>(from + shift.first);
  for_each_vector(tag, 2 * length, [&](int first) {
    auto sum = hn::Zero(tag);
    for (int tap = 0; tap < width; ++tap) {
      sum = hn::MulAdd(hn::Set(tag, shift.weights[tap]), hn::LoadU(tag, numbers + first + 2 * tap),
                       sum);
    }
    hn::StoreU(hn::MulAdd(hn::Reverse2(tag, sum), sines, hn::Mul(sum, cosine)), tag,
               reinterpret_cast<Real*>(to) + first);
  });
}

/// `to` holds just the group's rows.
template <typename Real>
void merge_group(const sar::ProfileRows<Real>& from, const sar::MergeGroup& group,
                 const Real* weights, const sar::ProfileRows<Real>& to) {
  constexpr int size = sar::MergeGroup::size;
  const hn::CappedTag<Real, 16> tag;
  const int numbers = 2 * to.length;
  for_each_vector(tag, numbers, [&](int first) {
    hn::Vec<decltype(tag)> sums[size];
    for (auto& sum : sums) sum = hn::Zero(tag);
    const Real* column = reinterpret_cast<const Real*>(from.row(group.first)) + first;
    const Real* shares = weights + group.first_weight;
    for (int row = 0; row < group.count; ++row, column += numbers, shares += size) {
      // The processor follows fewer streams than there are rows.
      __builtin_prefetch(reinterpret_cast<const char*>(column) + 128, 0, 2);
      const auto value = hn::LoadU(tag, column);
#pragma GCC unroll 8
      for (int own = 0; own < size; ++own)
        sums[own] = hn::MulAdd(hn::Set(tag, shares[own]), value, sums[own]);
    }
#pragma GCC unroll 8
    for (int own = 0; own < size; ++own) {
      if (own < to.count) hn::StoreU(sums[own], tag, reinterpret_cast<Real*>(to.row(own)) + first);
    }
  });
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
  const int rows = to.squares * to.count;
  for_each_item(threads_for(device, 1e-9 * rows * to.length), rows, [&](int, std::int64_t row) {
    if constexpr (sizeof(Real) == 4) {
      HWY_DYNAMIC_DISPATCH(shift_single_row)(from.row(row % from.count), shifts[row], width,
                                             to.row(row), to.length);
    } else {
      HWY_DYNAMIC_DISPATCH(shift_double_row)(from.row(row % from.count), shifts[row], width,
                                             to.row(row), to.length);
    }
  });
}

template <typename Real>
void merge_rows(Device& device, const sar::ProfileRows<Real>& from, const sar::MergeGroup* groups,
                const Real* weights, const sar::ProfileRows<Real>& to) {
  const int size = sar::MergeGroup::size;
  const int threads = threads_for(device, 2e-9 * from.squares * from.count * to.length);
  const int per_square = divide_up(to.count, size);
  for_each_item(threads, std::int64_t{to.squares} * per_square, [&](int, std::int64_t item) {
    const std::int64_t square = item / per_square;
    const int group = static_cast<int>(item % per_square);
    const sar::ProfileRows<Real> rows{from.row(square * from.count), from.count, from.length};
    const sar::ProfileRows<Real> own{to.row(square * to.count + group * size),
                                     std::min(size, to.count - group * size), to.length};
    if constexpr (sizeof(Real) == 4) {
      HWY_DYNAMIC_DISPATCH(merge_single_group)(rows, groups[group], weights, own);
    } else {
      HWY_DYNAMIC_DISPATCH(merge_double_group)(rows, groups[group], weights, own);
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
