#pragma once

#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <functional>
#include <vector>

#include "backend/device.hpp"
#include "plan/cost_model.hpp"
#include "plan/grid_plan.hpp"
#include "support/data.hpp"

namespace nufft::testing {

/// Calls `test` once for each instruction set that is compiled in and that this host has, with the
/// kernels dispatched to it. Its argument says whether that set fuses multiply-adds.
void on_every_simd_target(const std::function<void(bool has_fma)>& test);

inline std::unique_ptr<Device> open_host(int threads) {
  return open_device({.backend = Backend::cpu, .threads = threads});
}

/// A plan on these cells for coordinates in cycles, with about two modes to three cells.
GridPlan plan_on(const Shape& cells, int width);

/// Where a layout keeps each cell of `count` grids, in C order.
std::vector<std::int64_t> cell_offsets(const GridPlan& plan, bool is_double, std::int64_t count);

/// Cells in C order, put into the CPU's layout with NaN in its padding.
template <typename Real>
std::vector<std::complex<Real>> laid_out(const GridPlan& plan,
                                         const std::vector<std::complex<Real>>& cells) {
  constexpr bool is_double = sizeof(Real) == 8;
  const std::int64_t count = std::ssize(cells) / plan.cell_count();
  std::vector<std::complex<Real>> grids(count * cpu_cost_model.layout(plan, is_double).grid_pitch,
                                        NAN);
  auto cell = cells.begin();
  for (const std::int64_t offset : cell_offsets(plan, is_double, count)) grids[offset] = *cell++;
  return grids;
}

template <typename Real>
std::vector<std::complex<Real>> in_c_order(const GridPlan& plan, std::int64_t count,
                                           const std::vector<std::complex<Real>>& grids) {
  std::vector<std::complex<Real>> cells;
  for (const std::int64_t offset : cell_offsets(plan, sizeof(Real) == 8, count)) {
    cells.push_back(grids[offset]);
  }
  return cells;
}

/// Scratch in which every number is NaN.
inline std::vector<std::byte> poisoned(std::int64_t bytes) {
  return std::vector<std::byte>(bytes, std::byte{0xff});
}

}  // namespace nufft::testing
