// The SIMD loops around FFTs of lines: a transpose of complex numbers, in small squares that fit in
// registers, and the multiplication by twiddle factors of the four-step FFT. Highway compiles them
// once for each instruction set.

#include "cpu/lines.hpp"

#include "cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lines.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_CAP_GE256
/// Transposes a square of complex numbers whose edge is 32 bytes. Pitches count Reals.
template <typename Real>
HWY_INLINE void transpose_square(const Real* from, std::int64_t from_pitch, Real* to,
                                 std::int64_t to_pitch) {
  const hn::FixedTag<Real, 32 / sizeof(Real)> tag;
  const hn::FixedTag<double, 4> pairs;
  constexpr int edge = 16 / sizeof(Real);
  hn::Vec<decltype(pairs)> rows[edge];
  for (int row = 0; row < edge; ++row) {
    rows[row] = hn::BitCast(pairs, hn::LoadU(tag, from + row * from_pitch));
  }
  for (int row = 0; edge == 4 && row < edge; row += 2) {
    const auto lower = hn::InterleaveLower(pairs, rows[row], rows[row + 1]);
    rows[row + 1] = hn::InterleaveUpper(pairs, rows[row], rows[row + 1]);
    rows[row] = lower;
  }
  for (int row = 0; row < edge / 2; ++row) {
    const auto top = rows[row];
    const auto bottom = rows[row + edge / 2];
    hn::StoreU(hn::BitCast(tag, hn::ConcatLowerLower(pairs, bottom, top)), tag,
               to + row * to_pitch);
    hn::StoreU(hn::BitCast(tag, hn::ConcatUpperUpper(pairs, bottom, top)), tag,
               to + (row + edge / 2) * to_pitch);
  }
}
#endif

template <typename Real>
void transpose(const std::complex<Real>* from, std::int64_t from_pitch, std::int64_t rows,
               std::int64_t columns, std::complex<Real>* to, std::int64_t to_pitch) {
  std::int64_t whole_rows = 0;
  std::int64_t whole_columns = 0;
#if HWY_CAP_GE256
  constexpr int edge = 16 / sizeof(Real);
  whole_rows = rows / edge * edge;
  whole_columns = columns / edge * edge;
  const auto square = [&](std::int64_t row, std::int64_t column) HWY_ATTR {
    transpose_square(reinterpret_cast<const Real*>(from + row * from_pitch + column),
                     2 * from_pitch, reinterpret_cast<Real*>(to + column * to_pitch + row),
                     2 * to_pitch);
  };
  // The shorter axis is the inner loop, so that each cache line is used up at once.
  if (rows >= columns) {
    for (std::int64_t row = 0; row < whole_rows; row += edge) {
      for (std::int64_t column = 0; column < whole_columns; column += edge) square(row, column);
    }
  } else {
    for (std::int64_t column = 0; column < whole_columns; column += edge) {
      for (std::int64_t row = 0; row < whole_rows; row += edge) square(row, column);
    }
  }
#endif
  for (std::int64_t row = whole_columns == columns ? whole_rows : 0; row < rows; ++row) {
    for (std::int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      to[column * to_pitch + row] = from[row * from_pitch + column];
    }
  }
}

template <typename Real>
void twiddle(std::complex<Real>* line, const std::complex<Real>* coarse,
             const std::complex<Real>* fine, std::int64_t count, bool conjugate) {
  const hn::ScalableTag<Real> tag;
  const auto times_i = hn::OddEven(hn::Set(tag, 1), hn::Set(tag, -1));
  const auto outer_sign = conjugate ? hn::Neg(times_i) : times_i;
  using Vector = hn::Vec<decltype(tag)>;
  const auto multiply = [tag](Vector left, Vector right, Vector sign) HWY_ATTR {
    const Vector swapped = hn::Mul(hn::Reverse2(tag, left), sign);
    return hn::MulAdd(left, hn::DupEven(right), hn::Mul(swapped, hn::DupOdd(right)));
  };
  Real* cells = reinterpret_cast<Real*>(line);
  for (std::int64_t at = 0; at < 2 * count; at += HWY_LANES(Real)) {
    const Vector factor =
        multiply(hn::Load(tag, reinterpret_cast<const Real*>(coarse) + at),
                 hn::Load(tag, reinterpret_cast<const Real*>(fine) + at), times_i);
    hn::StoreU(multiply(hn::LoadU(tag, cells + at), factor, outer_sign), tag, cells + at);
  }
}

}  // namespace

LineKernels<float> single_lines() { return {transpose<float>, twiddle<float>}; }
LineKernels<double> double_lines() { return {transpose<double>, twiddle<double>}; }

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(single_lines);
HWY_EXPORT(double_lines);

template <>
LineKernels<float> line_kernels() {
  return HWY_DYNAMIC_DISPATCH(single_lines)();
}
template <>
LineKernels<double> line_kernels() {
  return HWY_DYNAMIC_DISPATCH(double_lines)();
}

}  // namespace nufft::cpu
#endif
