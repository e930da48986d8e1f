// Single-scale CLEAN with major cycles (Schwab 1984). A minor cycle moves flux from the brightest
// pixels into the model, by the point spread function of the image's centre. A major cycle predicts
// the model's visibilities and images what is left of the measured ones, which undoes the errors of
// that approximation.

#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "fields/radio/library/beam.hpp"
#include "fields/radio/library/imager.hpp"

namespace nufft::radio {

/// An imager that has some of the samples, and their values in the device's memory.
template <typename Real>
using PartVisitor = std::function<void(Imager<Real>&, std::span<const std::complex<Real>>)>;
/// Shows the visitor each part of an observation in turn. All their weights add up to 1.
template <typename Real>
using Parts = std::function<void(const PartVisitor<Real>&)>;

/// Each major cycle goes through the parts once.
template <typename Real>
Cleaned<Real> clean(Device& device, const SkyGrid& sky, const Parts<Real>& parts,
                    const CleanOptions& options);

/// What `clean` holds beside the imager, for parts of so many samples.
double clean_bytes(const SkyGrid& sky, std::int64_t samples, bool is_double);

}  // namespace nufft::radio
