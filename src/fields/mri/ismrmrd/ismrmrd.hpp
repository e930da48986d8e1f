// ISMRMRD raw data: an HDF5 list of records {head, traj, data}, one for each readout, beside an XML
// header.

#pragma once

#include "io/formats.hpp"

namespace nufft::mri {

extern const io::Format ismrmrd_format;

}  // namespace nufft::mri
