#pragma once

#include "config/starter.hpp"

namespace nufft::sar {

/// Backprojection, for a CPHD file, or one with frequencies, antenna positions and a phase history.
std::optional<StarterText> starter_config(std::span<const ListedFile> files);

}  // namespace nufft::sar
