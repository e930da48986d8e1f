#pragma once

#include <filesystem>

namespace nufft::sar {

/// Writes the simulated echoes of point targets, for data/sar.toml.
void write_phase_history(const std::filesystem::path& file);

}  // namespace nufft::sar
