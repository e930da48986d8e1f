#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "cpu/fftw.hpp"
#include "cpu/lines.hpp"

namespace nufft::cpu {

/// The cells of a line that count: those before `low_end`, and those from `high_first` on.
struct Band {
  std::int64_t low_end;
  std::int64_t high_first;
  std::int64_t cells;

  static Band whole(std::int64_t cells) { return {cells, cells, cells}; }
  static Band of_modes(std::int64_t modes, std::int64_t cells) {
    return {(modes + 1) / 2, cells - modes / 2, cells};
  }
  [[nodiscard]] std::int64_t size() const { return low_end + cells - high_first; }
  [[nodiscard]] std::int64_t cell(std::int64_t index) const {
    return index < low_end ? index : index - low_end + high_first;
  }
};

/// FFTs along one axis of a matrix, in one direction. The input counts as zero outside one band,
/// and the output is written only within another.
///
/// FFTW's estimated plans are slow on strided lines, so columns are turned into rows of a buffer, a
/// few at a time. Every line gets the same bits, however the lines are shared out.
template <typename Real>
class AxisFft {
 public:
  using Complex = std::complex<Real>;
  /// Two cache lines of each row.
  static constexpr std::int64_t block_columns = 128 / sizeof(Complex);

  /// An odd number of cache lines that holds a line.
  static std::int64_t line_pitch(std::int64_t cells);

  AxisFft(LineFft<Real> fft, Band input, Band output);

  /// Cells of the buffer that `row` needs, and that the others do.
  [[nodiscard]] std::int64_t row_buffer_cells() const { return pitch_; }
  [[nodiscard]] std::int64_t column_buffer_cells() const { return 2 * block_columns * pitch_; }

  /// A matrix, from some column on.
  struct Columns {
    Complex* first;
    std::int64_t pitch;
  };

  // Hardware prefetchers follow neither columns nor the order in which FFTW reads a row, so each of
  // these fetches ahead: `next` is where the caller will probably read afterwards.

  /// In place. One of the two bands must be whole.
  void row(Complex* line, const Complex* next, Complex* buffer) const;
  void columns(Columns from, Columns to, std::int64_t count, const Complex* next,
               Complex* buffer) const;
  /// Up to `block_columns` columns to whole rows, `line_pitch` apart.
  void columns_to_rows(Columns from, std::int64_t count, Complex* rows, const Complex* next,
                       Complex* buffer) const;

 private:
  template <typename Prefetch>
  void transform_block(Columns from, std::int64_t count, Complex* rows, const Complex* next,
                       Complex* buffer, const Prefetch& prefetch_output) const;

  LineFft<Real> fft_;
  LineKernels<Real> kernels_;
  Band input_;
  Band output_;
  std::int64_t pitch_;
};

}  // namespace nufft::cpu
