#include "cuda/fft_kernel.cuh"

namespace nufft::cuda {

template void allow_shared_memory<double>(const Device&);
template void launch_fft(const Device&, const FftLaunch<double>&, bool);
template void launch_fft(const Device&, const FftPair<double>&, bool);

}  // namespace nufft::cuda
