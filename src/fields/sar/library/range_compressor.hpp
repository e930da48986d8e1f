#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>

#include "backend/buffer.hpp"
#include "backend/spectrum.hpp"
#include "fields/sar/library/band.hpp"
#include "fields/sar/library/design.hpp"
#include "fields/sar/library/kernels.hpp"
#include "transform/transform.hpp"

namespace nufft::sar {

/// Turns weighted samples into range profiles about the centre of the scene: by a zero-padded FFT
/// for uniform frequencies, and by a type 1 NUFFT over just the scene's ranges for any others.
template <typename Real>
class RangeCompressor {
 public:
  using Complex = std::complex<Real>;

  /// For up to `block` pulses at a time.
  RangeCompressor(Device& device, const Design& design, const Band& band, int sign,
                  std::int64_t block);

  /// The profiles last until the next call.
  Profiles<Real> compress(const Complex* weighted, std::int64_t pulses);

 private:
  void make_fft(const Design& design, const Band& band, int sign);

  Device* device_;
  std::unique_ptr<Spectrum<Real>> spectrum_;
  std::optional<Transform<Real>> transform_;
  Buffer<Complex> samples_;
  Buffer<std::byte> scratch_;
  Profiles<Real> profiles_;
};

/// The most that a RangeCompressor holds.
double compressor_bytes(const Design& design, const Band& band, const Hardware& hardware,
                        std::int64_t block);

/// The band's tones, each divided by the window's transform at its place in the profiles.
std::vector<Tone> deconvolved_tones(const Design& design, const Band& band);

}  // namespace nufft::sar
