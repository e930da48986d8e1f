#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>

#include "backend/buffer.hpp"
#include "backend/spectrum.hpp"
#include "fields/sar/library/band.hpp"
#include "fields/sar/library/design.hpp"
#include "fields/sar/library/steps.hpp"
#include "transform/transform.hpp"

namespace nufft::sar {

/// Some consecutive pulses, in the device's memory.
struct PulseBlock {
  const Pulse* pulses = nullptr;
  std::int64_t count = 0;
  const double* frequencies = nullptr;  ///< [count, tones], where the band varies.

  [[nodiscard]] PulseBlock part(std::int64_t first, std::int64_t length, std::int64_t tones) const {
    return {pulses + first, length, frequencies != nullptr ? frequencies + first * tones : nullptr};
  }
  template <typename Real>
  [[nodiscard]] PhaseHistory<Real> history(const Buffer<Tone>& tones,
                                           const std::complex<Real>* values, int sign) const {
    return {pulses, count, tones.data(), tones.size(), values, sign, frequencies};
  }
};

/// Turns samples into range profiles about the centre of the scene: by a zero-padded FFT for
/// uniform frequencies, and by a type 1 NUFFT over just the scene's ranges for any others. The
/// samples are first divided by the gain of each window that will read the profiles.
template <typename Real>
class RangeCompressor {
 public:
  using Complex = std::complex<Real>;

  /// For up to `block` pulses at a time. `shifts` is the factorised method's window.
  RangeCompressor(Device& device, const Design& design, const Band& band, int sign,
                  std::int64_t block, const WindowPasses& shifts = {});

  /// The profiles last until the next call.
  Profiles<Real> compress(BackprojectionKernels<Real>& kernels, const PulseBlock& block,
                          const Complex* values);
  /// The adjoint of `compress` followed by `tabulate`.
  void expand(const RangeTable<Real>& table, const CellFit<Real>& fit, const PulseBlock& block,
              Complex* values);

  /// What the last `compress` transformed, [pulses, tones].
  [[nodiscard]] const Complex* weighted() const { return weighted_.data(); }

 private:
  void make_fft(const Design& design, const Band& band);
  void make_nufft(const Design& design, const Band& band, std::int64_t block);
  void prepare(const PulseBlock& block);
  void deconvolve_varying(const PulseBlock& block);

  Device* device_;
  int sign_;
  WindowPasses cells_, shifts_;
  PlaceTones placing_;
  std::unique_ptr<Spectrum<Real>> spectrum_;
  std::optional<Transform<Real>> transform_;
  Buffer<Tone> tones_;
  Buffer<double> places_;  ///< [pulses, tones], where the band varies.
  Buffer<Complex> weighted_, samples_;
  Buffer<std::byte> scratch_;
  Profiles<Real> profiles_;
};

/// The most that a RangeCompressor holds.
double compressor_bytes(const Design& design, const Band& band, const Hardware& hardware,
                        std::int64_t block);

}  // namespace nufft::sar
