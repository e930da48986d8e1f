#include "config/input_file.hpp"

#include <algorithm>

namespace nufft {
namespace {

constexpr std::string_view stem_mark = "{stem}";
constexpr std::string_view folder_mark = "{folder}";

}  // namespace

std::size_t find_placeholder(std::string_view text) {
  return std::min(text.find(stem_mark), text.find(folder_mark));
}

std::string InputFile::fill_in(const std::string& pattern) const {
  std::string_view text = pattern;
  std::string filled;
  for (std::size_t at = 0; (at = find_placeholder(text)) != text.npos;) {
    const bool is_stem = text.substr(at).starts_with(stem_mark);
    filled += text.substr(0, at);
    filled += (is_stem ? path.stem() : path.lexically_normal().parent_path().filename()).string();
    text.remove_prefix(at + (is_stem ? stem_mark : folder_mark).size());
  }
  return filled += text;
}

io::DatasetPath InputFile::locate(const DatasetName& name) const {
  if (name.file.empty()) return {path, name.dataset};
  return {fill_in(name.file.string()), name.dataset};
}

std::vector<io::DatasetPath> InputFile::locate(const std::vector<DatasetName>& names) const {
  std::vector<io::DatasetPath> paths;
  paths.reserve(names.size());
  for (const DatasetName& name : names) paths.push_back(locate(name));
  return paths;
}

}  // namespace nufft
