#include "cuda/half_cells.cuh"
#include "cuda/interpolate.cuh"

namespace nufft::cuda {

void interpolate_by_halves(const SweepLaunch<float>& launch, const Pair<float>* grids,
                           Pair<float>* values) {
  with_half_capacity(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    launch_interpolation<HalfCells<dimensions, capacity>>(launch, grids, values);
  });
}

}  // namespace nufft::cuda
