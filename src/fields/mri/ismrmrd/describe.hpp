#pragma once

#include "fields/mri/ismrmrd/arrays.hpp"
#include "fields/mri/ismrmrd/details.hpp"

namespace nufft::mri {

/// Fills in the noise, the batch axes and the geometry. `details.space` is there already. The first
/// `stored_axes` coordinates come from the trajectory, and any others from line numbers.
void describe_scan(const ScanPointer& scan, const Grouping& grouping,
                   const io::RecordRequest& request, int stored_axes, ScanDetails& details);

}  // namespace nufft::mri
