// Single-scale CLEAN with major cycles (Schwab 1984). A minor cycle moves flux from the brightest
// pixels into the model, by the point spread function of the image's centre. A major cycle predicts
// the model's visibilities and images what is left of the measured ones, which undoes the errors of
// that approximation.

#pragma once

#include <optional>
#include <vector>

#include "fields/radio/library/beam.hpp"
#include "fields/radio/library/imager.hpp"

namespace nufft::radio {

/// The imager's weights must add up to 1. Its `samples` values are in the device's memory.
template <typename Real>
Cleaned<Real> clean(Device& device, const SkyGrid& sky, Imager<Real>& imager,
                    std::span<const std::complex<Real>> values, const CleanOptions& options);

/// What `clean` holds beside the imager.
double clean_bytes(const SkyGrid& sky, std::int64_t samples, bool is_double);

}  // namespace nufft::radio
