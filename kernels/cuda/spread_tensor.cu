#include "cuda/spread.cuh"

namespace nufft::cuda {

template void spread_by_tiles<float, true>(const SweepLaunch<float>&, const Pair<float>*,
                                           const GridSums<float>&);
template void spread_by_tiles<double, true>(const SweepLaunch<double>&, const Pair<double>*,
                                            const GridSums<double>&);

}  // namespace nufft::cuda
