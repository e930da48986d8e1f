#pragma once

#include <complex>
#include <cstdint>

#include "backend/device.hpp"
#include "plan/grid_plan.hpp"

namespace nufft::cuda {

/// Zeroes the same cells of `count` fine grids. All numbers of cells are even.
template <typename Real>
void clear_cells(Device& device, std::complex<Real>* grids, std::int64_t count,
                 std::int64_t grid_cells, CellRange range);

}  // namespace nufft::cuda
