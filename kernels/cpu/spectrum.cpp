// The CPU's steps between a fine grid and its modes: the FFT, and cropping or padding together with
// the division by the window's transform. That divisor is a product of one factor for each axis, so
// it is applied row by row from short tables.

#include "backend/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <span>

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
    // Coefficients lie in the order of the coordinates, which a stack's grid does not follow.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(std::span(order_).first(plan.dimensions), {},
                             [&](int axis) { return plan.axes[axis].coordinate; });
    std::int64_t pitch = 1;
    for (int place = plan.dimensions - 1; place >= 0; --place) {
      coefficient_pitch_[order_[place]] = pitch;
      pitch *= plan.axes[order_[place]].modes;
    }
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
      with_step([&](auto step) {
        deconvolve(stretch, grids + stretch.cell, Adjacent(), coefficients + stretch.coefficient,
                   step);
      });
    });
  }
  void pad(const Complex* coefficients, Complex* grids, std::int64_t count) override {
    for_each_stretch(count, [&](const Stretch& stretch) {
      with_step([&](auto step) {
        deconvolve(stretch, coefficients + stretch.coefficient, step, grids + stretch.cell,
                   Adjacent());
      });
    });
  }

 private:
  using Adjacent = std::integral_constant<std::int64_t, 1>;

  /// Successive modes of one sign on the grid's last axis.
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

  /// From one coefficient of a stretch to the next.
  [[nodiscard]] std::int64_t step() const { return coefficient_pitch_[plan_.dimensions - 1]; }
  template <typename Work>
  void with_step(const Work& work) const {
    step() == 1 ? work(Adjacent()) : work(step());
  }

  template <typename FromStep, typename ToStep>
  void deconvolve(const Stretch stretch, const Complex* __restrict from, FromStep from_step,
                  Complex* __restrict to, ToStep to_step) const {
    const Real* factors = factors_[plan_.dimensions - 1].data() + std::abs(stretch.first_mode);
    if (stretch.first_mode < 0) {
      for (std::int64_t index = 0; index < stretch.length; ++index) {
        to[index * to_step] = from[index * from_step] * (stretch.row_factor * factors[-index]);
      }
    } else {
      for (std::int64_t index = 0; index < stretch.length; ++index) {
        to[index * to_step] = from[index * from_step] * (stretch.row_factor * factors[index]);
      }
    }
  }

  /// The stretch of no length at mode 0 of a row, counted through all grids in the order of the
  /// coefficients.
  [[nodiscard]] Stretch row_start(std::int64_t row) const {
    Stretch start{0, 0, 0, 0, 1};
    for (int place = plan_.dimensions - 1; place >= 0; --place) {
      const int index = order_[place];
      if (index == plan_.dimensions - 1) continue;
      const GridAxis& axis = plan_.axes[index];
      const std::int64_t mode = mode_at_index(row % axis.modes, axis.modes, plan_.mode_order);
      start.cell += cell_of_mode(mode, axis.cells) * layout_.pitch[index];
      start.coefficient += row % axis.modes * coefficient_pitch_[index];
      start.row_factor *= factors_[index][std::abs(mode)];
      row /= axis.modes;
    }
    start.cell += row * layout_.grid_pitch;
    start.coefficient += row * plan_.mode_count();
    return start;
  }

  /// Rows whose coefficients interleave go to one thread, since they share their cache lines.
  template <typename Work>
  void for_each_stretch(std::int64_t count, const Work& work) const {
    constexpr std::int64_t piece_modes = 8192;
    const GridAxis& axis = plan_.axes[plan_.dimensions - 1];
    const std::int64_t total = count * plan_.mode_count();
    const std::int64_t pieces = divide_up(axis.modes, piece_modes);
    const std::int64_t rows = step();
    const int threads = threads_for(device_, 1e-9 * static_cast<double>(total));
    for_each_item(threads, total / axis.modes / rows * pieces, [&](int, std::int64_t item) {
      const std::int64_t first = item % pieces * piece_modes - axis.modes / 2;
      const std::int64_t end = std::min(first + piece_modes, (axis.modes + 1) / 2);
      for (std::int64_t index = 0; index < rows; ++index) {
        const Stretch row = row_start(item / pieces * rows + index);
        for (std::int64_t mode = first, length = 0; mode < end; mode += length) {
          length = (mode < 0 ? std::min<std::int64_t>(end, 0) : end) - mode;
          work(Stretch{row.cell + cell_of_mode(mode, axis.cells),
                       row.coefficient + index_of_mode(mode, axis.modes, plan_.mode_order) * step(),
                       mode, length, row.row_factor});
        }
      }
    });
  }

  Device& device_;
  GridPlan plan_;
  GridLayout layout_;
  std::array<int, max_dimensions> order_{};  ///< The axes, from the slowest of the coefficients.
  std::array<std::int64_t, max_dimensions> coefficient_pitch_{};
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
