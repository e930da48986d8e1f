#include "plan/gpu_tiling.hpp"

#include <algorithm>
#include <bit>

namespace nufft {

Tiling make_tiling(const GridPlan& plan, bool is_double, bool is_tall) {
  const auto narrow = [](std::int64_t count) {
    return static_cast<int>(std::min<std::int64_t>(count, 1 << 30));
  };
  const bool is_packed = plan.dimensions == 3 && plan.position_quantum >= packed_quantum(is_double);
  Tiling tiling{.dimensions = plan.dimensions,
                .point_words = is_packed ? 2 : plan.dimensions,
                .width = plan.width,
                .capacity = tile_capacity(is_double, plan.width),
                .is_tall = is_tall,
                .grid_cells = plan.cell_count()};
  tiling.shape = tile_shape(plan.dimensions, tiling.capacity, is_tall);
  tiling.bin_x = bin_cells(tiling.shape.cells_x(), plan.width);

  std::int64_t planes = plan.axes[0].cells;
  std::int64_t most_planes = max_slab_planes;
  if (plan.dimensions == 1) {
    planes = divide_up<std::int64_t>(planes, tiling.bin_x);
    tiling.plane_pitch = tiling.bin_x;
    if (!is_double) most_planes = 1 << (32 - fraction_bits<float> - line_bits<float>);
  } else {
    tiling.plane_pitch = tiling.grid_cells / planes;
    tiling.cells_x = narrow(plan.axes[plan.dimensions - 1].cells);
    tiling.bins_x = divide_up(tiling.cells_x, tiling.bin_x);
  }
  if (plan.dimensions == 3) {
    tiling.bin_y = tiling.shape.cells_y() - plan.width + 1;
    tiling.cells_y = narrow(plan.axes[1].cells);
    tiling.bins_y = divide_up(tiling.cells_y, tiling.bin_y);
  }
  // A warp sweeps a sparse column alone, so there must be more of them than a card has warps.
  if (plan.dimensions == 3 && tiling.shape.warps() == 1 &&
      divide_up(planes, most_planes) * tiling.bins_y * tiling.bins_x < 4096) {
    most_planes /= 2;
  }
  tiling.slab_planes = static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(planes, 4, most_planes))));
  tiling.planes = narrow(planes);
  tiling.slabs = narrow(divide_up<std::int64_t>(planes, tiling.slab_planes));
  return tiling;
}

}  // namespace nufft
