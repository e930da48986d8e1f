#include "cuda/half_sums.cuh"
#include "cuda/spread.cuh"

namespace nufft::cuda {

void spread_by_halves(const SweepLaunch<float>& launch, const Pair<float>* values,
                      const GridSums<float>& grids) {
  with_half_capacity(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    if constexpr (dimensions == 3) {
      if (launch.policy.coarse_sums)
        return launch_spreading<HalfSums<3, capacity, true>>(launch, values, grids);
    }
    launch_spreading<HalfSums<dimensions, capacity, false>>(launch, values, grids);
  });
}

}  // namespace nufft::cuda
