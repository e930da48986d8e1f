#pragma once

#include "config/starter.hpp"

namespace nufft::fourier {

/// A plain transform over the datasets that look like points and values, in any one file.
std::optional<StarterText> starter_config(std::span<const ListedFile> files);

}  // namespace nufft::fourier
