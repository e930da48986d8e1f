// The butterflies of our own FFT, with a line in each SIMD lane. lane_fft.hpp has the layout.
// Highway compiles them once for each instruction set.

#include <algorithm>
#include <numbers>

#include "cpu/lane_fft.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lane_fft_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// One cell of every line.
template <typename Real>
struct Cell {
  using Complex = std::complex<Real>;
  static constexpr hn::ScalableTag<Real> tag{};
  static constexpr std::int64_t lanes = HWY_LANES(Real);

  hn::Vec<hn::ScalableTag<Real>> real, imaginary;

  static HWY_INLINE Cell load(const Complex* cell) {
    const Real* parts = reinterpret_cast<const Real*>(cell);
    return {hn::LoadU(tag, parts), hn::LoadU(tag, parts + lanes)};
  }
  HWY_INLINE void store(Complex* cell) const {
    Real* parts = reinterpret_cast<Real*>(cell);
    hn::StoreU(real, tag, parts);
    hn::StoreU(imaginary, tag, parts + lanes);
  }

  [[nodiscard]] HWY_INLINE Cell plus(Cell other) const {
    return {hn::Add(real, other.real), hn::Add(imaginary, other.imaginary)};
  }
  [[nodiscard]] HWY_INLINE Cell minus(Cell other) const {
    return {hn::Sub(real, other.real), hn::Sub(imaginary, other.imaginary)};
  }
  [[nodiscard]] HWY_INLINE Cell plus_i_times(Cell other) const {
    return {hn::Sub(real, other.imaginary), hn::Add(imaginary, other.real)};
  }
  [[nodiscard]] HWY_INLINE Cell minus_i_times(Cell other) const {
    return {hn::Add(real, other.imaginary), hn::Sub(imaginary, other.real)};
  }
  [[nodiscard]] HWY_INLINE Cell plus_scaled(Real factor, Cell other) const {
    const auto scale = hn::Set(tag, factor);
    return {hn::MulAdd(scale, other.real, real), hn::MulAdd(scale, other.imaginary, imaginary)};
  }
  [[nodiscard]] HWY_INLINE Cell scaled(Real factor) const {
    const auto scale = hn::Set(tag, factor);
    return {hn::Mul(scale, real), hn::Mul(scale, imaginary)};
  }
  [[nodiscard]] HWY_INLINE Cell times(const Complex& factor) const {
    const auto cosine = hn::Set(tag, factor.real());
    const auto sine = hn::Set(tag, factor.imag());
    return {hn::NegMulAdd(sine, imaginary, hn::Mul(cosine, real)),
            hn::MulAdd(sine, real, hn::Mul(cosine, imaginary))};
  }
};

template <typename Real>
HWY_INLINE void transform_four(Cell<Real>& a, Cell<Real>& b, Cell<Real>& c, Cell<Real>& d) {
  const Cell<Real> even_sum = a.plus(c), even_difference = a.minus(c);
  const Cell<Real> odd_sum = b.plus(d), odd_difference = b.minus(d);
  a = even_sum.plus(odd_sum);
  b = even_difference.minus_i_times(odd_difference);
  c = even_sum.minus(odd_sum);
  d = even_difference.plus_i_times(odd_difference);
}

/// Two transforms of four, of the even and of the odd cells, joined by the eighth roots of unity.
template <typename Real>
HWY_INLINE void transform_eight(Cell<Real> (&x)[8]) {
  constexpr Real root = std::numbers::sqrt2_v<Real> / 2;
  transform_four(x[0], x[2], x[4], x[6]);
  transform_four(x[1], x[3], x[5], x[7]);
  const Cell<Real> even[] = {x[0], x[2], x[4], x[6]};
  const Cell<Real> odd[] = {x[1], x[3].minus_i_times(x[3]), x[5], x[7].plus_i_times(x[7])};
  x[0] = even[0].plus(odd[0]);
  x[4] = even[0].minus(odd[0]);
  x[1] = even[1].plus_scaled(root, odd[1]);
  x[5] = even[1].plus_scaled(-root, odd[1]);
  x[2] = even[2].minus_i_times(odd[2]);
  x[6] = even[2].plus_i_times(odd[2]);
  x[3] = even[3].plus_scaled(-root, odd[3]);
  x[7] = even[3].plus_scaled(root, odd[3]);
}

/// Cells k and Radix - k share a cosine and have opposite sines, which halves the products.
template <typename Real, int Radix>
HWY_INLINE void transform_odd(Cell<Real> (&x)[Radix], const std::complex<Real> (&roots)[Radix]) {
  constexpr int half = Radix / 2;
  const Cell<Real> first = x[0];
  Cell<Real> sums[half], differences[half];
#pragma GCC unroll 4
  for (int k = 1; k <= half; ++k) {
    sums[k - 1] = x[k].plus(x[Radix - k]);
    differences[k - 1] = x[k].minus(x[Radix - k]);
    x[0] = x[0].plus(sums[k - 1]);
  }
#pragma GCC unroll 4
  for (int output = 1; output <= half; ++output) {
    Cell<Real> cosines = first.plus_scaled(roots[output].real(), sums[0]);
    Cell<Real> sines = differences[0].scaled(roots[output].imag());
#pragma GCC unroll 4
    for (int k = 2; k <= half; ++k) {
      cosines = cosines.plus_scaled(roots[output * k % Radix].real(), sums[k - 1]);
      sines = sines.plus_scaled(roots[output * k % Radix].imag(), differences[k - 1]);
    }
    x[output] = cosines.plus_i_times(sines);
    x[Radix - output] = cosines.minus_i_times(sines);
  }
}

template <typename Real, int Radix>
HWY_INLINE void butterfly(Cell<Real> (&x)[Radix], const std::complex<Real> (&roots)[Radix]) {
  if constexpr (Radix == 2) {
    const Cell<Real> sum = x[0].plus(x[1]);
    x[1] = x[0].minus(x[1]);
    x[0] = sum;
  } else if constexpr (Radix == 4) {
    transform_four(x[0], x[1], x[2], x[3]);
  } else if constexpr (Radix == 8) {
    transform_eight(x);
  } else {
    transform_odd(x, roots);
  }
}

template <typename Real, int Radix>
void pass_of(const LanePass<Real>& pass, std::complex<Real>* cells, std::int64_t runs) {
  constexpr std::int64_t lanes = Cell<Real>::lanes;
  const std::int64_t span = pass.span;
  const std::complex<Real>* const all_twiddles = pass.twiddles.data();
  std::complex<Real> roots[Radix];
  std::copy_n(pass.roots.data(), Radix, roots);
  for (; runs > 0; --runs, cells += (Radix - 1) * span * lanes) {
    for (std::int64_t cell = 0; cell < span; ++cell, cells += lanes) {
      Cell<Real> x[Radix];
#pragma GCC unroll 8
      for (int part = 0; part < Radix; ++part)
        x[part] = Cell<Real>::load(cells + part * span * lanes);
      butterfly(x, roots);
      if (cell > 0) {
        const std::complex<Real>* twiddles = all_twiddles + cell * (Radix - 1);
#pragma GCC unroll 8
        for (int part = 1; part < Radix; ++part) x[part] = x[part].times(twiddles[part - 1]);
      }
#pragma GCC unroll 8
      for (int part = 0; part < Radix; ++part) x[part].store(cells + part * span * lanes);
    }
  }
}

/// Term by term, for the primes that no planner chooses.
template <typename Real>
void pass_of_any(const LanePass<Real>& pass, std::complex<Real>* cells, std::int64_t runs,
                 std::complex<Real>* spare) {
  constexpr std::int64_t lanes = Cell<Real>::lanes;
  const std::int64_t radix = pass.radix, stride = pass.span * lanes;
  for (; runs > 0; --runs, cells += (radix - 1) * stride) {
    for (std::int64_t cell = 0; cell < pass.span; ++cell, cells += lanes) {
      for (std::int64_t part = 0; part < radix; ++part)
        Cell<Real>::load(cells + part * stride).store(spare + part * lanes);
      for (std::int64_t output = 0; output < radix; ++output) {
        Cell<Real> sum = Cell<Real>::load(spare);
        for (std::int64_t part = 1; part < radix; ++part)
          sum = sum.plus(
              Cell<Real>::load(spare + part * lanes).times(pass.roots[output * part % radix]));
        if (output > 0) sum = sum.times(pass.twiddles[cell * (radix - 1) + output - 1]);
        sum.store(cells + output * stride);
      }
    }
  }
}

template <typename Real>
void run_pass(const LanePass<Real>& pass, std::complex<Real>* cells, std::int64_t runs,
              std::complex<Real>* spare) {
  switch (pass.radix) {
    case 2:
      return pass_of<Real, 2>(pass, cells, runs);
    case 3:
      return pass_of<Real, 3>(pass, cells, runs);
    case 4:
      return pass_of<Real, 4>(pass, cells, runs);
    case 5:
      return pass_of<Real, 5>(pass, cells, runs);
    case 7:
      return pass_of<Real, 7>(pass, cells, runs);
    case 8:
      return pass_of<Real, 8>(pass, cells, runs);
    default:
      return pass_of_any(pass, cells, runs, spare);
  }
}

/// Hardware prefetchers do not follow columns. Past the last of the `rows`, it goes on with the
/// columns beside these, which are usually next.
template <typename Real>
HWY_INLINE void prefetch_ahead(const std::complex<Real>* first, std::int64_t pitch,
                               std::int64_t row, std::int64_t rows) {
  constexpr std::int64_t lanes = Cell<Real>::lanes;
  constexpr std::int64_t ahead = 48;
  const std::int64_t wanted = row + std::min(ahead, rows);
  const std::complex<Real>* cells =
      first + (wanted < rows ? wanted * pitch : (wanted - rows) * pitch + lanes);
  prefetch<Cache::second>(cells);
  prefetch<Cache::second>(cells + lanes - 1);
}

template <typename Real>
void load_cells(const std::complex<Real>* from, std::int64_t pitch, std::int64_t cells, bool swaps,
                std::complex<Real>* buffer) {
  for (std::int64_t row = 0; row < cells; ++row, buffer += Cell<Real>::lanes) {
    if (pitch > Cell<Real>::lanes) prefetch_ahead(from, pitch, row, cells);
    Cell<Real> cell;
    hn::LoadInterleaved2(Cell<Real>::tag, reinterpret_cast<const Real*>(from + row * pitch),
                         cell.real, cell.imaginary);
    (swaps ? Cell<Real>{cell.imaginary, cell.real} : cell).store(buffer);
  }
}

template <typename Real>
void store_cells(const std::complex<Real>* buffer, const std::int32_t* places, std::int64_t cells,
                 bool swaps, std::complex<Real>* to, std::int64_t pitch) {
  for (std::int64_t row = 0; row < cells; ++row) {
    if (pitch > Cell<Real>::lanes) prefetch_ahead(to, pitch, row, cells);
    Cell<Real> cell = Cell<Real>::load(buffer + *places++ * Cell<Real>::lanes);
    if (swaps) cell = {cell.imaginary, cell.real};
    hn::StoreInterleaved2(cell.real, cell.imaginary, Cell<Real>::tag,
                          reinterpret_cast<Real*>(to + row * pitch));
  }
}

template <typename Real>
LaneKernels<Real> kernels() {
  return {load_cells<Real>, store_cells<Real>, run_pass<Real>, Cell<Real>::lanes};
}

}  // namespace

LaneKernels<float> single_lanes() { return kernels<float>(); }
LaneKernels<double> double_lanes() { return kernels<double>(); }

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(single_lanes);
HWY_EXPORT(double_lanes);

template <>
LaneKernels<float> lane_kernels() {
  return HWY_DYNAMIC_DISPATCH(single_lanes)();
}
template <>
LaneKernels<double> lane_kernels() {
  return HWY_DYNAMIC_DISPATCH(double_lanes)();
}

}  // namespace nufft::cpu
#endif
