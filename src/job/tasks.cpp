#include <fmt/format.h>

#include <algorithm>

#include "job/task.hpp"
#include "plan/planner.hpp"

namespace nufft::job {
namespace {

constexpr std::string_view stem_mark = "{stem}";
constexpr std::string_view folder_mark = "{folder}";

}  // namespace

TaskOpener read_task(Config& config) {
  config.text("task");  // It has no default.
  using Reader = TaskOpener (*)(Config&);
  const std::initializer_list<std::pair<std::string_view, Reader>> tasks = {
      {"type1", read_type1},
      {"type2", read_type2},
      {"type3", read_type3},
      {"inverse", read_inverse},
      {"backproject", read_backproject},
  };
  return config.choice("task", tasks)(config);
}

Accuracy Accuracy::read(Config& config) {
  const double tolerance = config.number("transform.tolerance", Accuracy{}.tolerance);
  if (tolerance <= 0 || tolerance > loosest_tolerance) {
    config.fail("transform.tolerance", fmt::format("must be above 0 and at most {}, not {}",
                                                   loosest_tolerance, tolerance));
  }
  return {tolerance,
          config.choice<Choice>("transform.precision", {{"auto", Choice::automatic},
                                                        {"single", Choice::single},
                                                        {"double", Choice::double_precision}})};
}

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

}  // namespace nufft::job
