#pragma once

#include <complex>
#include <memory>

#include "backend/device.hpp"
#include "fields/radio/library/design.hpp"
#include "fields/radio/library/image_steps.hpp"

namespace nufft::radio {

/// Moves values between samples and an image, through the fine grid of one plane at a time. Every
/// pointer is in the device's memory.
template <typename Real>
class PlaneGridder {
 public:
  using Complex = std::complex<Real>;
  virtual ~PlaneGridder() = default;

  /// Sorts them. Their arrays must last until the next call.
  virtual void set_samples(const Samples<Real>& samples) = 0;
  [[nodiscard]] virtual bool is_empty(int plane) const = 0;

  /// The values that the next calls of `add_to_image` are to weight and spread; null for ones.
  virtual void take_values(const Complex* values) = 0;
  /// For a plane that is not empty.
  virtual void add_to_image(int plane, const Screen<Real>& screen, Pixels<Real> image) = 0;

  /// Between these two calls, `add_to_values` adds each plane's share, from 0.
  virtual void begin_values(Complex* values) = 0;
  virtual void add_to_values(int plane, const Screen<Real>& screen, Pixels<const Real> image) = 0;
  virtual void finish_values() = 0;
};

/// The window along w. That of a single plane is 1.
template <typename Real>
WindowPolynomial<Real> plane_window(const Planes& planes) {
  return planes.width > 1 ? fit_window<Real>(planes.width, planes.beta)
                          : WindowPolynomial<Real>{{{1}}};
}

/// The gridder that stands on the backend's `Spreader` and `Spectrum`.
template <typename Real>
std::unique_ptr<PlaneGridder<Real>> make_batch_gridder(Device& device, const Design& design);

}  // namespace nufft::radio

namespace nufft::cpu {
/// The CPU's own, which stores nothing for a single sample.
template <typename Real>
std::unique_ptr<radio::PlaneGridder<Real>> make_run_gridder(Device& device,
                                                            const radio::Design& design);
}  // namespace nufft::cpu
