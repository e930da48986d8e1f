#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>

#include "backend/device.hpp"
#include "core/thread_pool.hpp"
#include "plan/grid_plan.hpp"

namespace nufft {

/// Copies `count` fine grids between a device's own layout and the dense one. Only the CPU pads its
/// rows, so on a GPU the two are the same.
template <typename Real>
void copy_grids(Device& device, const GridPlan& plan, const std::complex<Real>* from,
                const GridLayout& from_layout, std::complex<Real>* to, const GridLayout& to_layout,
                std::int64_t count) {
  const std::int64_t cells = count * plan.cell_count();
  if (from_layout.grid_pitch == to_layout.grid_pitch)
    return device.copy(to, from, cells * std::int64_t{sizeof *to});
  constexpr std::int64_t cells_per_item = 1 << 16;
  const std::int64_t length = plan.axes[plan.dimensions - 1].cells;
  const std::int64_t rows = cells / length;
  const std::int64_t step = divide_up(cells_per_item, length);
  for_each_item(device.hardware().threads, divide_up(rows, step), [&](int, std::int64_t item) {
    for (std::int64_t row = item * step; row < std::min(rows, (item + 1) * step); ++row) {
      std::copy_n(from + row_start(plan, from_layout, row), length,
                  to + row_start(plan, to_layout, row));
    }
  });
}

}  // namespace nufft
