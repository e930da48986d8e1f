#pragma once

#include <filesystem>

namespace nufft::series {

/// Writes a simulated light curve, for data/series.toml.
void write_series(const std::filesystem::path& file);

}  // namespace nufft::series
