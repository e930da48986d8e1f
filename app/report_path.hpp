#pragma once

#include <filesystem>

#include "command.hpp"

namespace nufft::app {

/// The file that a flag such as --json names. Throws an InputError for one that holds data.
std::filesystem::path report_path(const Arguments& arguments, const std::string& flag);

}  // namespace nufft::app
