// Element-wise steps that several layers use; see vector_work.hpp.

#pragma once

#include <complex>
#include <cstdint>

#include "backend/number.hpp"
#include "nufft/i0.hpp"

namespace nufft {

/// output[row, c] = input[row] factors[c] for each of `copies` vectors of factors. With one copy,
/// the output may be the input.
template <typename Real>
struct Modulate {
  std::int64_t length;
  std::int64_t copies;
  const std::complex<Real>* input;
  const std::complex<Real>* factors;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t output_row, std::int64_t index) const {
    const std::int64_t row = output_row / copies;
    const std::int64_t copy = output_row - row * copies;
    store(output[output_row * length + index],
          load(input[row * length + index]) * load(factors[copy * length + index]));
  }
};

/// The adjoint of `Modulate`: output[row] = sum_c conj(factors[c]) input[row, c].
template <typename Real>
struct Demodulate {
  std::int64_t length;
  std::int64_t copies;
  const std::complex<Real>* input;
  const std::complex<Real>* factors;
  std::complex<Real>* output;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    Number<Real> sum{0, 0};
    for (std::int64_t copy = 0; copy < copies; ++copy) {
      sum = sum + conjugate(load(factors[copy * length + index])) *
                      load(input[(row * copies + copy) * length + index]);
    }
    store(output[row * length + index], sum);
  }
};

/// i0 and i0e of each argument, side by side, for the consistency check.
template <typename Real>
struct EvaluateI0 {
  const Real* arguments;
  Real* values;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    values[2 * index] = i0(arguments[index]);
    values[2 * index + 1] = i0e(arguments[index]);
  }
};

}  // namespace nufft
