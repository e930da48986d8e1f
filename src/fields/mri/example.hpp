#pragma once

#include <filesystem>

namespace nufft::mri {

/// Writes a simulated radial scan, for data/mri.toml.
void write_scan(const std::filesystem::path& file);

}  // namespace nufft::mri
