// The CPU's steps between a fine grid and its modes: the FFT, and cropping or padding together with
// the division by the window's transform. That divisor is a product of one factor for each axis, so
// it is applied row by row from short tables. Where the FFT allows, that is done while the rows
// are in the cache for its pass along the slowest axis.

#include "backend/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <span>

#include "cpu/grid_fft.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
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
    if (!fft_) fft_ = make_axiswise_fft<Real>(plan, layout_, fft_library(plan, device.hardware()));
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
    for_each_stretch(count, cropping(grids, coefficients));
  }
  void pad(const Complex* coefficients, Complex* grids, std::int64_t count) override {
    for_each_stretch(count, padding(coefficients, grids));
  }

  void confine_to(const std::optional<CellRange>& footprint, int /*first_partition*/) override {
    footprint_ = footprint;
    if (!footprint) return;
    read_ = fft_->confine_to(*footprint).value_or(CellRange{footprint->first, plan_.cell_count()});
  }
  void analyse_and_crop(Complex* grids, Complex* coefficients, std::int64_t count,
                        std::byte* scratch) override {
    if (footprint_ && count > 0) {
      clear_around(*footprint_, grids, count);
      fft_->run_confined(Direction::analysis, grids, count, fft_threads(count), scratch);
      return crop(grids, coefficients, count);
    }
    if (!run_by_sheets(Direction::analysis, grids, count, scratch, coefficients,
                       cropping(grids, coefficients)))
      Spectrum<Real>::analyse_and_crop(grids, coefficients, count, scratch);
  }
  void pad_and_synthesise(const Complex* coefficients, Complex* grids, std::int64_t count,
                          std::byte* scratch) override {
    if (footprint_ && count > 0) {
      pad(coefficients, grids, count);
      return fft_->run_confined(Direction::synthesis, grids, count, fft_threads(count), scratch);
    }
    if (!run_by_sheets(Direction::synthesis, grids, count, scratch, coefficients,
                       padding(coefficients, grids)))
      Spectrum<Real>::pad_and_synthesise(coefficients, grids, count, scratch);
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

  /// Zeroes what the FFT reads beside the footprint. Only 1D grids have one.
  void clear_around(const CellRange& footprint, Complex* grids, std::int64_t count) const {
    const std::int64_t cells = plan_.cell_count();
    const std::int64_t end = footprint.first + footprint.count;
    for (Complex* grid = grids; count > 0; --count, grid += layout_.grid_pitch) {
      for (std::int64_t cell = std::max(read_.first, end - cells); cell < footprint.first; ++cell)
        grid[cell] = 0;
      for (std::int64_t cell = end; cell < read_.first + read_.count; ++cell)
        grid[cell < cells ? cell : cell - cells] = 0;
    }
  }

  /// From one coefficient of a stretch to the next.
  [[nodiscard]] std::int64_t step() const { return coefficient_pitch_[plan_.dimensions - 1]; }

  [[nodiscard]] auto cropping(const Complex* grids, Complex* coefficients) const {
    return [=, this](const Stretch& stretch) {
      const Complex* from = grids + stretch.cell;
      Complex* to = coefficients + stretch.coefficient;
      step() == 1 ? deconvolve(stretch, from, Adjacent(), to, Adjacent())
                  : deconvolve(stretch, from, Adjacent(), to, step());
    };
  }
  [[nodiscard]] auto padding(const Complex* coefficients, Complex* grids) const {
    return [=, this](const Stretch& stretch) {
      const Complex* from = coefficients + stretch.coefficient;
      Complex* to = grids + stretch.cell;
      step() == 1 ? deconvolve(stretch, from, Adjacent(), to, Adjacent())
                  : deconvolve(stretch, from, step(), to, Adjacent());
    };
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

  /// The stretch of no length at the first mode of a grid.
  [[nodiscard]] Stretch grid_start(std::int64_t grid) const {
    return {grid * layout_.grid_pitch, grid * plan_.mode_count(), 0, 0, 1};
  }
  /// That start, moved to a mode of one of the slower axes.
  [[nodiscard]] Stretch moved(Stretch start, int index, std::int64_t mode) const {
    const GridAxis& axis = plan_.axes[index];
    start.cell += cell_of_mode(mode, axis.cells) * layout_.pitch[index];
    start.coefficient +=
        index_of_mode(mode, axis.modes, plan_.mode_order) * coefficient_pitch_[index];
    start.row_factor *= factors_[index][std::abs(mode)];
    return start;
  }

  /// The start of a row, counted through all grids in the order of the coefficients.
  [[nodiscard]] Stretch row_start(std::int64_t row) const {
    const int last = plan_.dimensions - 1;
    Stretch start = grid_start(row / (plan_.mode_count() / plan_.axes[last].modes));
    for (int place = last; place >= 0; --place) {
      if (order_[place] == last) continue;
      const std::int64_t modes = plan_.axes[order_[place]].modes;
      start = moved(start, order_[place], mode_at_index(row % modes, modes, plan_.mode_order));
      row /= modes;
    }
    return start;
  }

  /// The modes of a row from `first` on, and at most `most` of them.
  template <typename Work>
  void along_row(const Stretch& row, std::int64_t first, std::int64_t most,
                 const Work& work) const {
    const GridAxis& axis = plan_.axes[plan_.dimensions - 1];
    std::int64_t mode = first - axis.modes / 2;
    const std::int64_t end = std::min(mode + most, (axis.modes + 1) / 2);
    while (mode < end) {
      const std::int64_t length = (mode < 0 ? std::min<std::int64_t>(end, 0) : end) - mode;
      work(Stretch{row.cell + cell_of_mode(mode, axis.cells),
                   row.coefficient + index_of_mode(mode, axis.modes, plan_.mode_order) * step(),
                   mode, length, row.row_factor});
      mode += length;
    }
  }

  /// Rows whose coefficients interleave go to one thread, since they share their cache lines.
  template <typename Work>
  void for_each_stretch(std::int64_t count, const Work& work) const {
    constexpr std::int64_t piece_modes = 8192;
    const std::int64_t length = plan_.axes[plan_.dimensions - 1].modes;
    const std::int64_t total = count * plan_.mode_count();
    const std::int64_t pieces = divide_up(length, piece_modes);
    const std::int64_t rows = step();
    const int threads = threads_for(device_, 1e-9 * static_cast<double>(total));
    for_each_item(threads, total / length / rows * pieces, [&](int, std::int64_t item) {
      for (std::int64_t row = 0; row < rows; ++row)
        along_row(row_start(item / pieces * rows + row), item % pieces * piece_modes, piece_modes,
                  work);
    });
  }

  /// The FFT, with `work` on the stretches of each sheet. False where `GridFft` cannot do that.
  template <typename Work>
  bool run_by_sheets(Direction direction, Complex* grids, std::int64_t count, std::byte* scratch,
                     const Complex* coefficients, const Work& work) const {
    if (count == 0 || step() != 1) return false;
    const std::int64_t rows = plan_.axes[0].modes;
    const std::int64_t middles = plan_.dimensions == 3 ? plan_.axes[1].modes : 1;
    const std::int64_t length = plan_.axes[plan_.dimensions - 1].modes;
    const auto on_sheet = [&](std::int64_t sheet) {
      Stretch start = grid_start(sheet / middles);
      if (plan_.dimensions == 3)
        start = moved(start, 1, mode_at_index(sheet % middles, middles, ModeOrder::fft));
      for (std::int64_t index = 0; index < rows; ++index) {
        const Stretch row = moved(start, 0, mode_at_index(index, rows, plan_.mode_order));
        // In 3D these rows are short and far apart, so the hardware does not see them coming.
        constexpr std::int64_t ahead = 3, line = 64 / sizeof(Complex);
        for (std::int64_t at = 0; middles > 1 && index + ahead < rows && at < length; at += line)
          prefetch<Cache::second>(coefficients + row.coefficient + ahead * coefficient_pitch_[0] +
                                  at);
        along_row(row, 0, length, work);
      }
    };
    return fft_->run_by_sheets(direction, grids, count, fft_threads(count), scratch, on_sheet);
  }

  Device& device_;
  GridPlan plan_;
  GridLayout layout_;
  std::array<int, max_dimensions> order_{};  ///< The axes, from the slowest of the coefficients.
  std::array<std::int64_t, max_dimensions> coefficient_pitch_{};
  Deconvolution<Real> factors_;
  std::unique_ptr<GridFft<Real>> fft_;
  std::optional<CellRange> footprint_;
  CellRange read_;  ///< By analysis, with a footprint.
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
