#include <fmt/format.h>

#include "job/task.hpp"
#include "plan/planner.hpp"

namespace nufft::job {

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

std::string InputFile::fill_in(std::string text) const {
  constexpr std::string_view mark = "{stem}";
  const std::string stem = path.stem().string();
  for (auto at = text.find(mark); at != text.npos; at = text.find(mark, at + stem.size())) {
    text.replace(at, mark.size(), stem);
  }
  return text;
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
