// Chooses between FFTW and our own FFT.

#include "cpu/axis_fft.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

#include "cpu/fftw/fftw.hpp"
#include "cpu/lane_fft.hpp"
#include "nufft/errors.hpp"

namespace nufft::cpu {

CpuFft choose_cpu_fft(int vector_bytes, bool prefers_fftw) {
  const char* variable = std::getenv("NUFFT_CPU_FFT");
  const std::string_view name = variable == nullptr ? "" : variable;
  if (name == "own" || (name.empty() && NUFFT_FFTW == 0)) return CpuFft::own;
  if (name == "fftw" && NUFFT_FFTW != 0) return CpuFft::fftw;
  if (name.empty()) return prefers_fftw || vector_bytes < 32 ? CpuFft::fftw : CpuFft::either;
  throw InputError(fmt::format("NUFFT_CPU_FFT is \"{}\", but this build has only {}", name,
                               NUFFT_FFTW != 0 ? R"("fftw" and "own")" : R"("own")"));
}

std::string describe_cpu_fft([[maybe_unused]] CpuFft choice) {
#if NUFFT_FFTW
  if (choice != CpuFft::own)
    return (choice == CpuFft::either ? "its own FFT and FFTW " : "FFTW ") + fftw_release();
#endif
  return "its own FFT";
}

template <typename Real>
std::unique_ptr<AxisFft<Real>> make_axis_fft(int sign, Band input, Band output,
                                             [[maybe_unused]] FftLibrary library) {
#if NUFFT_FFTW
  if (library == FftLibrary::fftw) return make_fftw_axis<Real>(sign, input, output);
#endif
  return make_lane_fft<Real>(sign, input, output);
}

template std::unique_ptr<AxisFft<float>> make_axis_fft(int, Band, Band, FftLibrary);
template std::unique_ptr<AxisFft<double>> make_axis_fft(int, Band, Band, FftLibrary);

}  // namespace nufft::cpu
