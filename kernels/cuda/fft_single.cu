#include "cuda/fft_kernel.cuh"

namespace nufft::cuda {

template void allow_shared_memory<float>(const Device&);
template void launch_fft(const Device&, const FftLaunch<float>&, bool);
template void launch_fft(const Device&, const FftPair<float>&, bool);

}  // namespace nufft::cuda
