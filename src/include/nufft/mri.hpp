// What an MRI scan needs before `InversePlan` can make its image. All arrays here are in host
// memory. Values are [sets, coils, points], and all the sets, such as frames, count as one scan.

#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "nufft/macros.hpp"
#include "nufft/options.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// Writes coil maps [coils, modes...] by ESPIRiT, for an `InversePlan` with the same options.
/// `weights` are [sets, points] or empty, and say only which samples are left out: those of 0.
/// Throws an InputError where the centre of k-space is not sampled.
template <Precision Real>
NUFFT_EXPORT void estimate_coil_maps(const Options& options, const Points& points,
                                     std::span<const std::complex<Real>> values,
                                     std::span<const Real> weights,
                                     std::span<std::complex<Real>> maps);

/// The matrix [virtual_coils, coils] that first whitens the `noise` [coils, samples], unless that
/// is empty, and then keeps the principal components of `values` [coils, samples]. With
/// `virtual_coils` 0 it keeps the coils. Multiply the values by it, and any coil maps.
NUFFT_EXPORT std::vector<std::complex<double>> estimate_coil_mixing(
    std::int64_t coils, std::span<const std::complex<double>> noise,
    std::span<const std::complex<double>> values, std::int64_t virtual_coils);

/// The symmetric matrix S of a radial scan's gradient delays, in samples. The points are spokes of
/// `samples` each. A spoke whose points lie a vector `step` apart was measured S step further on.
template <Precision Real>
NUFFT_EXPORT std::array<std::array<double, 3>, 3> estimate_gradient_delays(
    const Options& options, const Points& points, std::int64_t samples,
    std::span<const std::complex<Real>> values);

}  // namespace nufft
