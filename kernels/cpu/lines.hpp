#pragma once

#include <complex>
#include <cstdint>

namespace nufft::cpu {

/// The arithmetic around FFTs of lines, for this host's instruction set.
template <typename Real>
struct LineKernels {
  using Complex = std::complex<Real>;

  /// to[column, row] = from[row, column]
  void (*transpose)(const Complex* from, std::int64_t from_pitch, std::int64_t rows,
                    std::int64_t columns, Complex* to, std::int64_t to_pitch);
  /// Multiplies `line` by both lists of factors, or by their conjugates. The factors are aligned to
  /// 64 bytes, and all three are padded to that.
  void (*twiddle)(Complex* line, const Complex* coarse, const Complex* fine, std::int64_t count,
                  bool conjugate);
};

template <typename Real>
LineKernels<Real> line_kernels();

}  // namespace nufft::cpu
