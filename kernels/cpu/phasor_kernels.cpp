// The inner loops of the direct sum: phase factors exp(2 pi i k.x) of a block of points, and their
// products with values or coefficients. Real and imaginary parts lie in separate arrays, with a
// point in each SIMD lane, so a complex product needs no shuffle.

#include "cpu/phasor_kernels.hpp"

#include <algorithm>

#include "cpu/frequency_rows.hpp"
#include "cpu/simd_targets.hpp"
#include "math/phasor.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/phasor_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<double> tag{};
constexpr int lanes = HWY_LANES(double);

struct ComplexVector {
  hn::Vec<decltype(tag)> real;
  hn::Vec<decltype(tag)> imaginary;
};

HWY_INLINE ComplexVector zero() { return {hn::Zero(tag), hn::Zero(tag)}; }

HWY_INLINE ComplexVector load(const ComplexLanes& from, int point) {
  return {hn::Load(tag, from.real + point), hn::Load(tag, from.imaginary + point)};
}

HWY_INLINE void store(ComplexVector value, ComplexLanes& to, int point) {
  hn::Store(value.real, tag, to.real + point);
  hn::Store(value.imaginary, tag, to.imaginary + point);
}

HWY_INLINE ComplexVector multiply_add(ComplexVector left, ComplexVector right, ComplexVector sum) {
  return {
      hn::NegMulAdd(left.imaginary, right.imaginary, hn::MulAdd(left.real, right.real, sum.real)),
      hn::MulAdd(left.imaginary, right.real,
                 hn::MulAdd(left.real, right.imaginary, sum.imaginary))};
}

HWY_INLINE std::complex<double> sum_of_lanes(ComplexVector parts) {
  return {hn::GetLane(hn::SumOfLanes(tag, parts.real)),
          hn::GetLane(hn::SumOfLanes(tag, parts.imaginary))};
}

// These two are plain loops over the shared mathematics, which the compiler vectorises.

void block_to_cycles(CycleLanes& cycles, int axis, const CoordinateMap& axis_map, int count) {
  const CoordinateMap map = axis_map;
  double* HWY_RESTRICT high = cycles.high[axis];
  double* HWY_RESTRICT low = cycles.low[axis];
  for (int point = 0; point < count; ++point) {
    const DoubleDouble result = to_cycles(high[point], map);
    high[point] = result.high;
    low[point] = result.low;
  }
}

template <int Axes, int Points>
HWY_INLINE void phasors_of(const CycleLanes& HWY_RESTRICT cycles, const double* frequency,
                           int first, ComplexLanes& HWY_RESTRICT result) {
  double factors[Axes];
  std::copy_n(frequency, Axes, factors);
#pragma omp simd simdlen(Points)
  for (int point = first; point < first + Points; ++point) {
    double turns = fractional_turns(factors[0], {cycles.high[0][point], cycles.low[0][point]});
    for (int axis = 1; axis < Axes; ++axis)
      turns += fractional_turns(factors[axis], {cycles.high[axis][point], cycles.low[axis][point]});
    const Phasor value = phasor(turns);
    result.real[point] = value.cosine;
    result.imaginary[point] = value.sine;
  }
}

template <int Axes>
void phasors_in(const CycleLanes& cycles, const double* frequency, int count,
                ComplexLanes& result) {
  // Several vectors at once hide the latency of the long polynomials.
  constexpr int group = 4 * lanes;
  int point = 0;
  for (; point + group <= count; point += group)
    phasors_of<Axes, group>(cycles, frequency, point, result);
  for (; point < count; point += lanes) phasors_of<Axes, lanes>(cycles, frequency, point, result);
}

void phasors(const CycleLanes& cycles, const double* frequency, int count, ComplexLanes& result) {
  const auto kernel = frequency[2] != 0   ? phasors_in<3>
                      : frequency[1] != 0 ? phasors_in<2>
                                          : phasors_in<1>;
  kernel(cycles, frequency, count, result);
}

void project(const ComplexLanes& values, const ComplexLanes& row, const ComplexLanes* columns,
             int column_count, int count, std::complex<double>* sums) {
  ComplexLanes terms;
  for (int point = 0; point < count; point += lanes) {
    store(multiply_add(load(values, point), load(row, point), zero()), terms, point);
  }
  for (int column = 0; column < column_count; ++column) {
    ComplexVector sum = zero();
    for (int point = 0; point < count; point += lanes) {
      sum = multiply_add(load(terms, point), load(columns[column], point), sum);
    }
    sums[column] = sum_of_lanes(sum);
  }
}

/// Adds the terms of a few vectors of points, which stay in registers, to each column's `totals`.
template <int Vectors>
HWY_INLINE void walk_from(int first, const ComplexLanes& values, const ComplexLanes& row,
                          const ComplexLanes* table, const std::uint8_t* steps, int column_count,
                          ComplexVector* totals) {
  ComplexVector terms[Vectors];
  for (int vector = 0; vector < Vectors; ++vector)
    terms[vector] = load(values, first + vector * lanes);
  for (int column = 0; column < column_count; ++column) {
    const ComplexLanes& factors = column == 0 ? row : table[steps[column - 1]];
    ComplexVector total = first == 0 ? zero() : totals[column];
#pragma GCC unroll 4
    for (int vector = 0; vector < Vectors; ++vector) {
      terms[vector] = multiply_add(terms[vector], load(factors, first + vector * lanes), zero());
      total = {hn::Add(total.real, terms[vector].real),
               hn::Add(total.imaginary, terms[vector].imaginary)};
    }
    totals[column] = total;
  }
}

void walk(const ComplexLanes& values, const ComplexLanes& row, const ComplexLanes* table,
          const std::uint8_t* steps, int column_count, int count, std::complex<double>* sums) {
  ComplexVector totals[max_columns];
  int point = 0;
  for (; point + 4 * lanes <= count; point += 4 * lanes)
    walk_from<4>(point, values, row, table, steps, column_count, totals);
  for (; point < count; point += lanes)
    walk_from<1>(point, values, row, table, steps, column_count, totals);
  for (int column = 0; column < column_count; ++column) sums[column] = sum_of_lanes(totals[column]);
}

void expand(const std::complex<double>* coefficients, const ComplexLanes& row,
            const ComplexLanes* columns, int column_count, int count, ComplexLanes& sums,
            ComplexLanes& carry) {
  // Columns are the outer loop, so that the sums of different points overlap in time.
  ComplexLanes terms;
  for (int column = 0; column < column_count; ++column) {
    const ComplexVector coefficient{hn::Set(tag, coefficients[column].real()),
                                    hn::Set(tag, coefficients[column].imag())};
    for (int point = 0; point < count; point += lanes) {
      const ComplexVector sum = column == 0 ? zero() : load(terms, point);
      store(multiply_add(coefficient, load(columns[column], point), sum), terms, point);
    }
  }
  for (int point = 0; point < count; point += lanes) {
    store(multiply_add(load(terms, point), load(row, point), zero()), terms, point);
  }
  for (int point = 0; point < count; ++point) {
    add_compensated(terms.real[point], sums.real[point], carry.real[point]);
    add_compensated(terms.imaginary[point], sums.imaginary[point], carry.imaginary[point]);
  }
}

}  // namespace

PhasorKernels kernels() { return {block_to_cycles, phasors, project, walk, expand, lanes}; }

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(kernels);

PhasorKernels phasor_kernels() { return HWY_DYNAMIC_DISPATCH(kernels)(); }

}  // namespace nufft::cpu
#endif
