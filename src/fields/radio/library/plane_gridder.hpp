#pragma once

#include <complex>
#include <memory>

#include "backend/device.hpp"
#include "fields/radio/library/design.hpp"
#include "fields/radio/library/samples.hpp"

namespace nufft::radio {

/// Moves values between samples and the fine grid of one plane at a time. Every pointer is in the
/// device's memory, and the grid has the backend's layout.
template <typename Real>
class PlaneGridder {
 public:
  using Complex = std::complex<Real>;
  virtual ~PlaneGridder() = default;

  /// Sorts them. Their arrays must last until the next call.
  virtual void set_samples(const Samples<Real>& samples) = 0;
  [[nodiscard]] virtual bool is_empty(int plane) const = 0;

  /// The values that the next calls of `spread` are to weight and spread; null for ones.
  virtual void take_values(const Complex* values) = 0;
  /// Overwrites the grid of a plane that is not empty.
  virtual void spread(int plane, Complex* grid) = 0;

  /// Between these two calls, `interpolate` adds each plane's share to the values, from 0.
  virtual void begin_values(Complex* values) = 0;
  virtual void interpolate(int plane, const Complex* grid) = 0;
  virtual void finish_values() = 0;
};

/// The window along w. That of a single plane is 1.
template <typename Real>
WindowPolynomial<Real> plane_window(const Planes& planes) {
  return planes.width > 1 ? fit_window<Real>(planes.width, planes.beta)
                          : WindowPolynomial<Real>{{{1}}};
}

/// The gridder that stands on the backend's `Spreader`.
template <typename Real>
std::unique_ptr<PlaneGridder<Real>> make_batch_gridder(Device& device, const Design& design);

}  // namespace nufft::radio

namespace nufft::cpu {
/// The CPU's own, which stores nothing for a single sample.
template <typename Real>
std::unique_ptr<radio::PlaneGridder<Real>> make_run_gridder(Device& device,
                                                            const radio::Design& design);
}  // namespace nufft::cpu
