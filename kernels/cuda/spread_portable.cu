#include "cuda/spread.cuh"

namespace nufft::cuda {

template void spread_by_tiles<float, false>(const SweepLaunch<float>&, const Pair<float>*,
                                            const GridSums<float>&);
template void spread_by_tiles<double, false>(const SweepLaunch<double>&, const Pair<double>*,
                                             const GridSums<double>&);

}  // namespace nufft::cuda
