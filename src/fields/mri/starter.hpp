#pragma once

#include "config/starter.hpp"

namespace nufft::mri {

/// For an ISMRMRD file; for BART's trajectory and data, with or without coil maps; and for a
/// trajectory and k-space data in two files of any other formats.
std::optional<StarterText> starter_config(std::span<const ListedFile> files);

}  // namespace nufft::mri
