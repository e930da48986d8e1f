// FFTs along one axis of a grid, through FFTW, for rows and for columns.
//
// A row is contiguous, and FFTW takes it as it is. Columns are first transposed into a small
// buffer, two cache lines of each row at a time, because FFTW's estimated plans are several times
// slower on strided data. Cells that hold no mode are neither copied in nor written back.

#include <algorithm>
#include <cstring>

#include "core/sizes.hpp"
#include "cpu/fftw/fftw.hpp"
#include "cpu/lines.hpp"
#include "cpu/prefetch.hpp"

namespace nufft::cpu {
namespace {

template <typename Complex>
void copy_band(const Complex* from, Complex* to, const Band& band) {
  for (const auto& [first, end] : band.stretches()) std::copy(from + first, from + end, to + first);
}

template <typename Complex>
void clear_gaps(Complex* line, const Band& band) {
  for (const auto& [first, end] : band.gaps()) {
    if (first < end) std::memset(static_cast<void*>(line + first), 0, (end - first) * sizeof *line);
  }
}

template <typename Complex>
void prefetch_row(const Complex* row, std::int64_t cells) {
  constexpr std::int64_t line = 64 / sizeof(Complex);
  for (std::int64_t cell = 0; cell < cells; cell += line) prefetch<Cache::second>(row + cell);
}

/// One of `shares` shares of a block of columns.
template <typename Complex>
void prefetch_columns(const Complex* first, std::int64_t pitch, const Band band, int share,
                      int shares) {
  const std::int64_t rows = divide_up<std::int64_t>(band.size(), shares);
  const std::int64_t end = std::min((share + 1) * rows, band.size());
  for (std::int64_t row = share * rows; row < end; ++row) {
    prefetch_row(first + band.cell(row) * pitch, 128 / sizeof(Complex));
  }
}

/// Rows so far apart share a few sets of the cache, which cannot hold a block of columns ahead of
/// its use. Grids have padding against that, but the matrix of a long line has none.
template <typename Complex>
bool shares_cache_sets(std::int64_t pitch) {
  return pitch * sizeof(Complex) % 1024 == 0;
}

template <typename Real>
class FftwAxis final : public AxisFft<Real> {
 public:
  using Complex = std::complex<Real>;
  using Matrix = typename AxisFft<Real>::Matrix;
  using AxisFft<Real>::block_lines;

  FftwAxis(int sign, Band input, Band output)
      : fft_(input.cells, sign),
        input_(input),
        output_(output),
        pitch_(AxisFft<Real>::line_pitch(input.cells)) {}

  [[nodiscard]] std::int64_t row_buffer_cells() const override { return pitch_; }
  [[nodiscard]] std::int64_t column_buffer_cells() const override {
    return 2 * block_lines * pitch_;
  }

  void rows(Matrix matrix, std::int64_t count, Complex* buffer) const override {
    for (Complex* line = matrix.first; count > 0; --count, line += matrix.pitch) {
      // The hardware does not follow the order in which FFTW reads a row.
      if (count > 1) prefetch_row(line + matrix.pitch, input_.cells);
      if (input_.size() < input_.cells) {
        clear_gaps(buffer, input_);
        copy_band(line, buffer, input_);
        fft_(buffer, line);
      } else {
        fft_(line, buffer);
        copy_band(buffer, line, output_);
      }
    }
  }

  void columns_to_rows(Matrix from, std::int64_t count, Complex* rows, const Complex* next,
                       Complex* buffer) const override {
    transform_block(from, count, rows, next, buffer,
                    [&](int line) { prefetch_row(rows + (line + 1) * pitch_, pitch_); });
  }

  void columns(Matrix from, Matrix to, std::int64_t count, const Complex* next,
               Complex* buffer) const override {
    // In place, the cells that are read are in the cache already.
    const bool is_in_place = from.first == to.first;
    const Band fresh = is_in_place ? Band::whole(input_.high_first - input_.low_end) : output_;
    const std::int64_t fresh_start = is_in_place ? input_.low_end * to.pitch : 0;
    Complex* lines = buffer + block_lines * pitch_;
    for (; count > 0; count -= block_lines, from.first += block_lines, to.first += block_lines) {
      const auto block = static_cast<int>(std::min(block_lines, count));
      transform_block(from, block, lines, count > block ? from.first + block : next, buffer,
                      [&](int line) {
                        if (!shares_cache_sets<Complex>(to.pitch))
                          prefetch_columns(to.first + fresh_start, to.pitch, fresh, line, block);
                      });
      for_each_stretch(output_, to, [&](std::int64_t first, std::int64_t rows) {
        kernels_.transpose(lines + first, pitch_, block, rows, to.first + first * to.pitch,
                           to.pitch);
      });
    }
  }

 private:
  /// Calls `work(first row, rows)` over a band of a block of columns. Where the block cannot have
  /// been prefetched whole, it goes a few rows at a time, and asks for the next.
  template <typename Work>
  static void for_each_stretch(const Band& band, Matrix columns, const Work& work) {
    const std::int64_t step = shares_cache_sets<Complex>(columns.pitch) ? 8 : band.cells;
    for (const auto& [start, end] : band.stretches()) {
      for (std::int64_t first = start; first < end; first += step) {
        for (std::int64_t row = first + 2 * step; row < std::min(first + 3 * step, end); ++row)
          prefetch_row(columns.first + row * columns.pitch, block_lines);
        work(first, std::min(step, end - first));
      }
    }
  }

  template <typename Prefetch>
  void transform_block(Matrix from, std::int64_t count, Complex* rows, const Complex* next,
                       Complex* buffer, const Prefetch& prefetch_output) const {
    for_each_stretch(input_, from, [&](std::int64_t first, std::int64_t cells) {
      kernels_.transpose(from.first + first * from.pitch, from.pitch, cells, count, buffer + first,
                         pitch_);
    });
    if (shares_cache_sets<Complex>(from.pitch)) next = nullptr;
    for (int line = 0; line < count; ++line) {
      if (next != nullptr) prefetch_columns(next, from.pitch, input_, line, count);
      prefetch_output(line);
      clear_gaps(buffer + line * pitch_, input_);
      fft_(buffer + line * pitch_, rows + line * pitch_);
    }
  }

  LineFft<Real> fft_;
  LineKernels<Real> kernels_ = line_kernels<Real>();
  Band input_;
  Band output_;
  std::int64_t pitch_;
};

}  // namespace

template <typename Real>
std::unique_ptr<AxisFft<Real>> make_fftw_axis(int sign, Band input, Band output) {
  return std::make_unique<FftwAxis<Real>>(sign, input, output);
}

template std::unique_ptr<AxisFft<float>> make_fftw_axis(int, Band, Band);
template std::unique_ptr<AxisFft<double>> make_fftw_axis(int, Band, Band);

}  // namespace nufft::cpu
