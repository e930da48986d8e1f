#pragma once

#include <complex>
#include <cstdint>

#include "core/sizes.hpp"
#include "math/coordinates.hpp"

namespace nufft::cpu {

/// The direct sum takes this many points at a time, one to a lane.
inline constexpr int block_points = 64;

/// One complex number for each point of a block.
struct alignas(64) ComplexLanes {
  double real[block_points];
  double imaginary[block_points];
};

/// `to_cycles` of a block of points.
struct alignas(64) CycleLanes {
  double high[max_dimensions][block_points];
  double low[max_dimensions][block_points];
};

/// The inner loops of the direct sum. Each covers `count` points, a multiple of `lanes`.
struct PhasorKernels {
  /// Turns the coordinates in `high[axis]` into cycles.
  void (*to_cycles)(CycleLanes& cycles, int axis, const CoordinateMap& map, int count);
  /// exp(2 pi i frequency . cycles). The last axes are not read where their frequencies are 0.
  void (*phasors)(const CycleLanes& cycles, const double* frequency, int count,
                  ComplexLanes& result);
  /// sums[c] = the sum over points of values row columns[c]
  void (*project)(const ComplexLanes& values, const ComplexLanes& row, const ComplexLanes* columns,
                  int column_count, int count, std::complex<double>* sums);
  /// sums[c] = the sum over points of values row table[steps[0]] ... table[steps[c - 1]]
  void (*walk)(const ComplexLanes& values, const ComplexLanes& row, const ComplexLanes* table,
               const std::uint8_t* steps, int column_count, int count, std::complex<double>* sums);
  /// sums += row times the sum over c of coefficients[c] columns[c], compensated by `carry`.
  void (*expand)(const std::complex<double>* coefficients, const ComplexLanes& row,
                 const ComplexLanes* columns, int column_count, int count, ComplexLanes& sums,
                 ComplexLanes& carry);
  int lanes;
};

PhasorKernels phasor_kernels();

/// One step of Kahan's summation.
template <typename Number>
NUFFT_HOST_DEVICE void add_compensated(Number term, Number& sum, Number& carry) {
  term += carry;
  const Number after = sum + term;
  carry = term - (after - sum);
  sum = after;
}

}  // namespace nufft::cpu
