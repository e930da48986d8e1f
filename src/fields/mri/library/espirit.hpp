#pragma once

#include "fields/mri/library/centre.hpp"
#include "fields/mri/library/coil_maps.hpp"

namespace nufft::mri {

/// Still without its samples: all that `holds` should be added.
Centre calibration_centre(const Options& options, std::int64_t coils);

/// The grid on which the maps of an image of these modes are found.
Shape coarse_grid(const Shape& modes);

/// An upper estimate of the memory that `gather` and the estimate take together.
double calibration_bytes(const Options& options, std::int64_t coils, std::int64_t samples);

/// Coil maps by ESPIRiT (Uecker and others, Magn. Reson. Med. 71, 2014). The device resamples the
/// centre, and the rest is done on the host. Throws an InputError where too little of the centre is
/// sampled.
CoarseMaps estimate_coarse_maps(Device& device, const Centre& centre, const Shape& modes);

}  // namespace nufft::mri
