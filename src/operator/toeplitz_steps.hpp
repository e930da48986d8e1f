// The element-wise steps that build and apply the Toeplitz kernel.

#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "backend/number.hpp"
#include "math/phasor.hpp"
#include "plan/grid_plan.hpp"

namespace nufft {

/// Halves the start of each row.
template <typename Real>
struct Halve {
  std::int64_t pitch;
  std::complex<Real>* values;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    std::complex<Real>& value = values[row * pitch + index];
    store(value, load(value) * Real{0.5});
  }
};

/// kernel[cell] += scale Re(grid[cell] exp(2 pi i sum_a shift[a] cell[a] / cells[a])): the share of
/// a block of the point spread function that was transformed `shift` modes from its place. A row is
/// one line along the last axis.
template <typename Real>
struct AddShiftedBlock {
  static constexpr bool uses_fma = true;

  GridPlan plan;
  GridLayout layout;
  std::array<double, max_dimensions> shift;
  std::array<DoubleDouble, max_dimensions> inverse_cells;
  double scale;
  const std::complex<Real>* grids;
  Real* kernels;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const int last = plan.dimensions - 1;
    double turns = fractional_turns(
        shift[last], multiply({static_cast<double>(column), 0}, inverse_cells[last]));
    std::int64_t rest = row;
    for (int axis = last - 1; axis >= 0; --axis) {
      const auto cell = static_cast<double>(rest % plan.axes[axis].cells);
      turns += fractional_turns(shift[axis], multiply({cell, 0}, inverse_cells[axis]));
      rest /= plan.axes[axis].cells;
    }
    const Phasor ramp = phasor(turns);
    const std::int64_t place = row_start(plan, layout, row) + column;
    const Number<Real> value = load(grids[place]);
    kernels[place] +=
        static_cast<Real>(scale * (value.real * ramp.cosine - value.imaginary * ramp.sine));
  }
};

/// Multiplies each grid by the real kernel of its set.
template <typename Real>
struct Filter {
  std::int64_t pitch;
  std::int64_t first_vector;
  std::int64_t vectors_per_set;
  const Real* kernels;
  std::complex<Real>* grids;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t cell) const {
    const std::int64_t set = (first_vector + row) / vectors_per_set;
    std::complex<Real>& value = grids[row * pitch + cell];
    store(value, load(value) * kernels[set * pitch + cell]);
  }
};

}  // namespace nufft
