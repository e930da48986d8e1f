#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "plan/cpu_fft.hpp"

namespace nufft::cpu {

/// The cells of a line that count: from `low_first` to before `low_end`, and from `high_first` on.
struct Band {
  std::int64_t low_end;
  std::int64_t high_first;
  std::int64_t cells;
  std::int64_t low_first = 0;

  static Band whole(std::int64_t cells) { return {cells, cells, cells}; }
  static Band of_modes(std::int64_t modes, std::int64_t cells) {
    return {(modes + 1) / 2, cells - modes / 2, cells};
  }
  [[nodiscard]] std::int64_t size() const { return low_end - low_first + cells - high_first; }
  [[nodiscard]] std::int64_t cell(std::int64_t index) const {
    index += low_first;
    return index < low_end ? index : index - low_end + high_first;
  }

  /// Each from its first cell to before its second.
  using Stretches = std::array<std::pair<std::int64_t, std::int64_t>, 2>;
  [[nodiscard]] Stretches stretches() const {
    return {{{low_first, low_end}, {high_first, cells}}};
  }
  [[nodiscard]] Stretches gaps() const { return {{{0, low_first}, {low_end, high_first}}}; }
};

/// FFTs along one axis of a matrix, in one direction. The input counts as zero outside one band,
/// and the output is written only within another. Every line gets the same bits, however the lines
/// are shared out. Any number of threads may use it at once, each with a buffer of its own.
template <typename Real>
class AxisFft {
 public:
  using Complex = std::complex<Real>;
  /// Lines are best given in multiples of this: two cache lines of each row.
  static constexpr std::int64_t block_lines = 128 / sizeof(Complex);

  /// An odd number of cache lines that holds a line.
  static constexpr std::int64_t line_pitch(std::int64_t cells) {
    constexpr std::int64_t line = 64 / sizeof(Complex);
    return ((cells + line - 1) / line | 1) * line;
  }

  /// From some row or column on.
  struct Matrix {
    Complex* first;
    std::int64_t pitch;
  };

  virtual ~AxisFft() = default;

  /// Cells of the buffer that `rows` needs, and that the others do.
  [[nodiscard]] virtual std::int64_t row_buffer_cells() const = 0;
  [[nodiscard]] virtual std::int64_t column_buffer_cells() const = 0;

  /// In place. One of the two bands must be whole.
  virtual void rows(Matrix matrix, std::int64_t count, Complex* buffer) const = 0;
  /// Hardware prefetchers do not follow columns, so `next` says where the caller will probably read
  /// afterwards. It may be null.
  virtual void columns(Matrix from, Matrix to, std::int64_t count, const Complex* next,
                       Complex* buffer) const = 0;
  /// Up to `block_lines` columns to whole rows, `line_pitch` apart.
  virtual void columns_to_rows(Matrix from, std::int64_t count, Complex* rows, const Complex* next,
                               Complex* buffer) const = 0;
};

enum class FftLibrary { fftw, own };

inline FftLibrary fft_library(const GridPlan& plan, const Hardware& hardware) {
  return uses_own_cpu_fft(plan, hardware) ? FftLibrary::own : FftLibrary::fftw;
}

/// NUFFT_CPU_FFT, in the environment, overrides it. Our own FFT gains only with wide vectors.
CpuFft choose_cpu_fft(int vector_bytes, bool prefers_fftw);
/// Such as "FFTW 3.3.10".
std::string describe_cpu_fft(CpuFft choice);

template <typename Real>
std::unique_ptr<AxisFft<Real>> make_axis_fft(int sign, Band input, Band output, FftLibrary library);

}  // namespace nufft::cpu
