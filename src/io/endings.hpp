#pragma once

#include <strings.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace nufft {

/// Whether the file's name ends in one of these, in any case.
inline bool has_ending(const std::filesystem::path& path,
                       const std::vector<std::string_view>& endings) {
  const std::string name = path.filename().string();
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return name.size() > ending.size() &&
           strcasecmp(&name[name.size() - ending.size()], std::string(ending).c_str()) == 0;
  });
}

}  // namespace nufft
