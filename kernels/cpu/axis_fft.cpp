#include "cpu/axis_fft.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/sizes.hpp"

namespace nufft::cpu {
namespace {

template <typename Complex>
void copy_band(const Complex* from, Complex* to, const Band& band) {
  std::copy_n(from, band.low_end, to);
  std::copy(from + band.high_first, from + band.cells, to + band.high_first);
}

template <typename Complex>
void clear_gap(Complex* line, const Band& band) {
  std::memset(static_cast<void*>(line + band.low_end), 0,
              (band.high_first - band.low_end) * sizeof *line);
}

}  // namespace

template <typename Real>
std::int64_t AxisFft<Real>::line_pitch(std::int64_t cells) {
  constexpr std::int64_t line = 64 / sizeof(Complex);
  return (divide_up(cells, line) | 1) * line;
}

template <typename Real>
AxisFft<Real>::AxisFft(LineFft<Real> fft, Band input, Band output)
    : fft_(std::move(fft)),
      kernels_(line_kernels<Real>()),
      input_(input),
      output_(output),
      pitch_(line_pitch(input.cells)) {}

template <typename Real>
void AxisFft<Real>::rows(Complex* first, std::int64_t pitch, std::int64_t count,
                         Complex* buffer) const {
  const bool is_padded = input_.size() < input_.cells;
  if (is_padded) clear_gap(buffer, input_);
  for (Complex* row = first; count > 0; --count, row += pitch) {
    if (is_padded) {
      copy_band(row, buffer, input_);
      fft_(buffer, row);
    } else {
      fft_(row, buffer);
      copy_band(buffer, row, output_);
    }
  }
}

template <typename Real>
void AxisFft<Real>::columns_to_rows(const Complex* from, std::int64_t from_pitch,
                                    std::int64_t count, Complex* to, Complex* buffer,
                                    bool followed) const {
  const auto [low_end, high_first, cells] = input_;
  kernels_.transpose(from, from_pitch, low_end, count, buffer, pitch_);
  kernels_.transpose(from + high_first * from_pitch, from_pitch, cells - high_first, count,
                     buffer + high_first, pitch_);
  const std::int64_t share = followed ? divide_up(input_.size(), count) : 0;
  for (std::int64_t line = 0; line < count; ++line) {
    for (std::int64_t row = line * share; row < std::min((line + 1) * share, input_.size());
         ++row) {
      const Complex* next = from + input_.cell(row) * from_pitch + block_columns;
      __builtin_prefetch(next, 0, 2);
      __builtin_prefetch(next + block_columns / 2, 0, 2);
    }
    clear_gap(buffer + line * pitch_, input_);
    fft_(buffer + line * pitch_, to + line * pitch_);
  }
}

template <typename Real>
void AxisFft<Real>::columns(const Complex* from, std::int64_t from_pitch, Complex* to,
                            std::int64_t to_pitch, std::int64_t count, Complex* buffer) const {
  const auto [low_end, high_first, cells] = output_;
  Complex* lines = buffer + block_columns * pitch_;
  for (std::int64_t first = 0; first < count; first += block_columns) {
    const std::int64_t block = std::min(block_columns, count - first);
    columns_to_rows(from + first, from_pitch, block, lines, buffer, first + block < count);
    kernels_.transpose(lines, pitch_, block, low_end, to + first, to_pitch);
    kernels_.transpose(lines + high_first, pitch_, block, cells - high_first,
                       to + high_first * to_pitch + first, to_pitch);
  }
}

template class AxisFft<float>;
template class AxisFft<double>;

}  // namespace nufft::cpu
