// The CPU's steps between a fine grid and its modes: the FFT, and cropping or padding together with
// the division by the window's transform. That divisor is a product of one factor for each axis, so
// it is applied row by row from short tables.

#include "backend/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cpu/grid_fft.hpp"
#include "cpu/parallel.hpp"
#include "math/modes.hpp"
#include "plan/cost_model.hpp"

namespace nufft::cpu {
namespace {

template <typename Real>
class CpuSpectrum final : public Spectrum<Real> {
 public:
  using Complex = std::complex<Real>;

  CpuSpectrum(Device& device, const GridPlan& plan, const Deconvolution<Real>& factors)
      : device_(device),
        plan_(plan),
        layout_(cpu_cost_model.layout(plan, std::is_same_v<Real, double>)),
        factors_(factors),
        fft_(make_long_line_fft<Real>(device, plan, layout_)) {
    if (!fft_) fft_ = make_axiswise_fft<Real>(plan, layout_);
  }

  std::int64_t prepare(std::int64_t count) override {
    return fft_->scratch_bytes(count, fft_threads(count));
  }

  void analyse(Complex* grids, std::int64_t count, std::byte* scratch) override {
    if (count > 0) fft_->run(Direction::analysis, grids, count, fft_threads(count), scratch);
  }
  void synthesise(Complex* grids, std::int64_t count, std::byte* scratch) override {
    if (count > 0) fft_->run(Direction::synthesis, grids, count, fft_threads(count), scratch);
  }

  void crop(const Complex* grids, Complex* coefficients, std::int64_t count) override {
    for_each_stretch(count, [&](const Stretch& stretch) {
      deconvolve(stretch, grids + stretch.cell, coefficients + stretch.coefficient);
    });
  }
  void pad(const Complex* coefficients, Complex* grids, std::int64_t count) override {
    for_each_stretch(count, [&](const Stretch& stretch) {
      deconvolve(stretch, coefficients + stretch.coefficient, grids + stretch.cell);
    });
  }

 private:
  /// Modes of one sign on the last axis, which are adjacent both in a grid and as coefficients.
  struct Stretch {
    std::int64_t cell;
    std::int64_t coefficient;
    std::int64_t first_mode;
    std::int64_t length;
    Real row_factor;
  };

  [[nodiscard]] int fft_threads(std::int64_t count) const {
    return threads_for(device_, 2e-9 * static_cast<double>(plan_.cell_count() * count));
  }

  void deconvolve(const Stretch stretch, const Complex* __restrict from,
                  Complex* __restrict to) const {
    const Real* factors = factors_[plan_.dimensions - 1].data() + std::abs(stretch.first_mode);
    if (stretch.first_mode < 0) {
      for (std::int64_t index = 0; index < stretch.length; ++index) {
        to[index] = from[index] * (stretch.row_factor * factors[-index]);
      }
    } else {
      for (std::int64_t index = 0; index < stretch.length; ++index) {
        to[index] = from[index] * (stretch.row_factor * factors[index]);
      }
    }
  }

  /// The stretch of no length at mode 0 of a row of coefficients, counted through all grids.
  [[nodiscard]] Stretch row_start(std::int64_t row) const {
    Stretch start{0, row * plan_.axes[plan_.dimensions - 1].modes, 0, 0, 1};
    for (int index = plan_.dimensions - 2; index >= 0; --index) {
      const GridAxis& axis = plan_.axes[index];
      const std::int64_t mode = mode_at_index(row % axis.modes, axis.modes, plan_.mode_order);
      start.cell += cell_of_mode(mode, axis.cells) * layout_.pitch[index];
      start.row_factor *= factors_[index][std::abs(mode)];
      row /= axis.modes;
    }
    start.cell += row * layout_.grid_pitch;
    return start;
  }

  template <typename Work>
  void for_each_stretch(std::int64_t count, const Work& work) const {
    constexpr std::int64_t piece_modes = 8192;
    const GridAxis& axis = plan_.axes[plan_.dimensions - 1];
    const std::int64_t total = count * plan_.mode_count();
    const std::int64_t pieces = divide_up(axis.modes, piece_modes);
    const int threads = threads_for(device_, 1e-9 * static_cast<double>(total));
    for_each_item(threads, total / axis.modes * pieces, [&](int, std::int64_t item) {
      const Stretch row = row_start(item / pieces);
      std::int64_t mode = item % pieces * piece_modes - axis.modes / 2;
      const std::int64_t end = std::min(mode + piece_modes, (axis.modes + 1) / 2);
      while (mode < end) {
        const std::int64_t length = (mode < 0 ? std::min<std::int64_t>(end, 0) : end) - mode;
        work(Stretch{row.cell + cell_of_mode(mode, axis.cells),
                     row.coefficient + index_of_mode(mode, axis.modes, plan_.mode_order), mode,
                     length, row.row_factor});
        mode += length;
      }
    });
  }

  Device& device_;
  GridPlan plan_;
  GridLayout layout_;
  Deconvolution<Real> factors_;
  std::unique_ptr<GridFft<Real>> fft_;
};

}  // namespace

template <typename Real>
std::unique_ptr<Spectrum<Real>> make_spectrum(Device& device, const GridPlan& plan,
                                              const Deconvolution<Real>& factors) {
  return std::make_unique<CpuSpectrum<Real>>(device, plan, factors);
}

template std::unique_ptr<Spectrum<float>> make_spectrum(Device&, const GridPlan&,
                                                        const Deconvolution<float>&);
template std::unique_ptr<Spectrum<double>> make_spectrum(Device&, const GridPlan&,
                                                         const Deconvolution<double>&);

}  // namespace nufft::cpu
