// FFTW is reached only through this folder, which a build with NUFFT_FFTW=OFF leaves out.

#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <string>

#include "cpu/axis_fft.hpp"

namespace nufft::cpu {

/// The FFT of one contiguous line: all that this project asks of FFTW. Plans are estimated, never
/// measured, so they are quick to make and give the same bits every time.
template <typename Real>
class LineFft {
 public:
  LineFft(std::int64_t length, int sign);

  /// The lines are distinct and aligned to 16 bytes. Any number of threads may call this at once.
  void operator()(const std::complex<Real>* from, std::complex<Real>* to) const;

 private:
  std::shared_ptr<void> plan_;
};

template <typename Real>
std::unique_ptr<AxisFft<Real>> make_fftw_axis(int sign, Band input, Band output);

/// Such as "3.3.10".
std::string fftw_release();

}  // namespace nufft::cpu
