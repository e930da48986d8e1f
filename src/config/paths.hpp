#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace nufft {

/// `path` within `folder`, without ".". A ".." stays, since its meaning depends on symbolic links.
std::filesystem::path beneath(const std::filesystem::path& folder,
                              const std::filesystem::path& path);
/// With symbolic links followed, as far as the path exists.
std::filesystem::path real_path(const std::filesystem::path& path);

bool is_glob(const std::string& text);
/// The files that match, sorted by name. No character of `folder` is special.
std::vector<std::filesystem::path> expand_glob(const std::filesystem::path& folder,
                                               const std::string& pattern);
/// Whether `file` is `pattern` with some text in place of each placeholder.
bool fits_pattern(const std::filesystem::path& file, const std::filesystem::path& pattern);

}  // namespace nufft
