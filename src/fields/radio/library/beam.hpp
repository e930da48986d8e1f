// The restoring beam: the Gaussian that fits the main lobe of a point spread function.

#pragma once

#include <span>

#include "fields/radio/library/geometry.hpp"
#include "nufft/radio.hpp"

namespace nufft::radio {

/// The point spread function is [ny, nx], with its peak of 1 at the centre.
template <typename Real>
Beam fit_beam(const SkyGrid& sky, std::span<const Real> point_spread);

/// Adds the model, convolved with the beam of peak 1, to the image.
template <typename Real>
void restore(const SkyGrid& sky, const Beam& beam, std::span<const Real> model,
             std::span<Real> image);

}  // namespace nufft::radio
