#include "cuda/interpolate.cuh"

namespace nufft::cuda {

template void interpolate_by_tiles<float, false>(const SweepLaunch<float>&, const Pair<float>*,
                                                 Pair<float>*);
template void interpolate_by_tiles<double, false>(const SweepLaunch<double>&, const Pair<double>*,
                                                  Pair<double>*);

}  // namespace nufft::cuda
