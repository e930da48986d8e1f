#pragma once

#include <span>

#include "nufft/macros.hpp"
#include "nufft/options.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// Estimates the share of one period that each point stands for (Pipe and Menon, 1999), so that an
/// unscaled type 1 with these weights undoes an unscaled type 2 at the true brightness.
///
/// Of the options, only `modes`, `units`, `spacing`, `origin` and `compute` matter. The weights are
/// [sets, points], in host or device memory.
template <Precision Real>
NUFFT_EXPORT void estimate_density_weights(const Options& options, const Points& points,
                                           std::span<Real> weights);

}  // namespace nufft
