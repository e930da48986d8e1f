// The element-wise steps of estimating density weights.

#pragma once

#include <complex>
#include <cstdint>

#include "backend/number.hpp"

namespace nufft {

template <typename Real>
struct FillWithOnes {
  std::complex<Real>* values;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    store(values[index], {1, 0});
  }
};

/// One step of Pipe and Menon's iteration. The weights ride in the real parts.
template <typename Real>
struct DivideByDensity {
  const std::complex<Real>* density;
  std::complex<Real>* weights;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t point) const {
    store(weights[point], {load(weights[point]).real / load(density[point]).real, 0});
  }
};

template <typename Real>
struct ScaledRealPart {
  const std::complex<Real>* values;
  Real scale;
  Real* parts;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    parts[index] = scale * load(values[index]).real;
  }
};

}  // namespace nufft
