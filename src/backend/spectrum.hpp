#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "backend/device.hpp"
#include "core/build_info.hpp"
#include "plan/grid_plan.hpp"

namespace nufft {

/// Moves between fine grids and modes: the FFT, which skips lines that hold no wanted mode, and
/// the deconvolution. Every pointer is in the device's memory. There are `count` grids in
/// `cost_model(hardware).layout`; coefficients are dense, [count, modes...]. The plan's width,
/// betas and coordinate maps play no part, and any number of cells from `modes` up will do.
template <typename Real>
class Spectrum {
 public:
  using Complex = std::complex<Real>;
  virtual ~Spectrum() = default;

  /// Readies calls with this many grids, so that they allocate nothing. Returns the bytes of
  /// scratch that they need.
  virtual std::int64_t prepare(std::int64_t count) = 0;

  /// The FFT in place, with the plan's sign. Afterwards only the cells of modes are defined.
  virtual void analyse(Complex* grids, std::int64_t count, std::byte* scratch) = 0;
  /// Reads the cells of modes, times their deconvolution factors.
  virtual void crop(const Complex* grids, Complex* coefficients, std::int64_t count) = 0;

  /// Writes the cells of modes, times their deconvolution factors. The others then count as zero
  /// to `synthesise`, whatever they hold.
  virtual void pad(const Complex* coefficients, Complex* grids, std::int64_t count) = 0;
  /// The FFT in place of what `pad` left, with the opposite sign. Defines every cell.
  virtual void synthesise(Complex* grids, std::int64_t count, std::byte* scratch) = 0;

  // Each of these does two of the steps above, which a backend may fuse into fewer passes over
  // memory. They are readied by `prepare_fused` in place of `prepare`.

  virtual std::int64_t prepare_fused(std::int64_t count) { return prepare(count); }
  /// Takes the `footprint` of the same backend's spreader. Outside it, `analyse_and_crop` then
  /// counts cells as zero, and `pad_and_synthesise` leaves them undefined.
  /// With its `SharedPoints::first_partition`, a footprint must start at cell 0.
  virtual void confine_to(const std::optional<CellRange>& /*footprint*/, int /*first_partition*/) {}
  /// Leaves the grids undefined.
  virtual void analyse_and_crop(Complex* grids, Complex* coefficients, std::int64_t count,
                                std::byte* scratch) {
    analyse(grids, count, scratch);
    crop(grids, coefficients, count);
  }
  virtual void pad_and_synthesise(const Complex* coefficients, Complex* grids, std::int64_t count,
                                  std::byte* scratch) {
    pad(coefficients, grids, count);
    synthesise(grids, count, scratch);
  }
};

namespace cpu {
template <typename Real>
std::unique_ptr<Spectrum<Real>> make_spectrum(Device&, const GridPlan&, const Deconvolution<Real>&);
}
namespace cuda {
template <typename Real>
std::unique_ptr<Spectrum<Real>> make_spectrum(Device&, const GridPlan&, const Deconvolution<Real>&);
}

template <typename Real>
std::unique_ptr<Spectrum<Real>> make_spectrum(Device& device, const GridPlan& plan,
                                              const Deconvolution<Real>& factors) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::make_spectrum<Real>(device, plan, factors);
  }
  return cpu::make_spectrum<Real>(device, plan, factors);
}

}  // namespace nufft
