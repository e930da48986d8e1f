#include "cpu/radio/plane_fft.hpp"

#include <algorithm>

#include "cpu/parallel.hpp"

namespace nufft::cpu {

template <typename Real>
PlaneFft<Real>::PlaneFft(Device& device, const GridPlan& plan, const GridLayout& layout)
    : sign_(plan.sign),
      threads_(threads_for(device, 2e-9 * static_cast<double>(plan.cell_count()))),
      pitch_(layout.pitch[0]),
      mode_rows_(Band::of_modes(plan.axes[0].modes, plan.axes[0].cells)),
      mode_columns_(Band::of_modes(plan.axes[1].modes, plan.axes[1].cells)),
      is_used_(divide_up(mode_rows_.cells, group_rows)),
      row_analysis_(make_axis_fft<Real>(sign_, Band::whole(mode_columns_.cells), mode_columns_,
                                        fft_library(plan, device.hardware()))),
      row_synthesis_(make_axis_fft<Real>(-sign_, mode_columns_, Band::whole(mode_columns_.cells),
                                         fft_library(plan, device.hardware()))),
      grid_(device, layout.grid_pitch),
      buffers_(device) {}

template <typename Real>
void PlaneFft<Real>::narrow_to_used_rows() {
  const std::int64_t cells = mode_rows_.cells;
  const std::int64_t groups = std::ssize(is_used_);
  std::int64_t low = groups / 2, high = groups / 2;
  while (low > 0 && !is_used_[low - 1]) --low;
  while (high < groups && !is_used_[high]) ++high;
  reached_rows_ = {low * group_rows, std::min(high * group_rows, cells), cells};
  // Down such long columns, FFTW would need two transpositions and twice the buffer.
  column_analysis_ = make_axis_fft<Real>(sign_, reached_rows_, mode_rows_, FftLibrary::own);
  column_synthesis_ = make_axis_fft<Real>(-sign_, mode_rows_, reached_rows_, FftLibrary::own);
  buffer_cells_ =
      std::max(row_analysis_->row_buffer_cells(), column_analysis_->column_buffer_cells());
  buffers_.resize(threads_ * buffer_cells_);
}

/// Calls `work(worker, first cell, rows, is used)` for each group among the reached rows.
template <typename Real>
template <typename Work>
void PlaneFft<Real>::for_each_group(const Work& work) {
  for_each_item(threads_, std::ssize(is_used_), [&](int worker, std::int64_t group) {
    const std::int64_t row = group * group_rows;
    if (row >= reached_rows_.low_end && row < reached_rows_.high_first) return;
    work(worker, grid_.data() + row * pitch_, std::min(group_rows, mode_rows_.cells - row),
         is_used_[group]);
  });
}

template <typename Real>
void PlaneFft<Real>::clear() {
  for_each_group([&](int, Complex* first, std::int64_t rows, bool is_used) {
    // Of an empty row, only the pass down the columns reads anything.
    const Band read = is_used ? Band::whole(mode_columns_.cells) : mode_columns_;
    for (Complex* row = first; row < first + rows * pitch_; row += pitch_) {
      std::fill(row, row + read.low_end, Complex{});
      std::fill(row + read.high_first, row + read.cells, Complex{});
    }
  });
}

template <typename Real>
void PlaneFft<Real>::transform_rows(const AxisFft<Real>& fft) {
  for_each_group([&](int worker, Complex* first, std::int64_t rows, bool is_used) {
    if (is_used) fft.rows({first, pitch_}, rows, buffer(worker));
  });
}

template <typename Real>
void PlaneFft<Real>::transform_columns(const AxisFft<Real>& fft) {
  constexpr std::int64_t block = AxisFft<Real>::block_lines;
  const Band& band = mode_columns_;
  const std::int64_t length = round_up(divide_up<std::int64_t>(band.cells, 16 * threads_), block);
  for_each_item(threads_, divide_up(band.cells, length), [&](int worker, std::int64_t piece) {
    const auto transform = [&](std::int64_t from, std::int64_t to) {
      from = std::max(from, piece * length);
      to = std::min({to, (piece + 1) * length, band.cells});
      const typename AxisFft<Real>::Matrix columns{grid_.data() + from, pitch_};
      if (from < to) fft.columns(columns, columns, to - from, nullptr, buffer(worker));
    };
    // Blocks start on cache lines.
    const std::int64_t aligned = round_up(band.high_first, block);
    transform(0, band.low_end);
    transform(band.high_first, aligned);
    transform(aligned, band.cells);
  });
}

template <typename Real>
void PlaneFft<Real>::analyse() {
  transform_rows(*row_analysis_);
  transform_columns(*column_analysis_);
}

template <typename Real>
void PlaneFft<Real>::synthesise() {
  transform_columns(*column_synthesis_);
  transform_rows(*row_synthesis_);
}

template class PlaneFft<float>;
template class PlaneFft<double>;

}  // namespace nufft::cpu
