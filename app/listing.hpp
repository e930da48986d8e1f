#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/files.hpp"

namespace nufft::app {

/// What a file holds, as a heading and a table. No line has a control character.
std::vector<std::string> listing_lines(const std::filesystem::path& file,
                                       const io::FileListing& listing);

}  // namespace nufft::app
