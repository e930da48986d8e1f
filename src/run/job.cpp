#include "run/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/compute_keys.hpp"
#include "config/paths.hpp"
#include "io/endings.hpp"
#include "io/picture.hpp"
#include "nufft/errors.hpp"
#include "run/output/result_file.hpp"
#include "run/output/safety.hpp"

namespace nufft::run {
namespace {

namespace fs = std::filesystem;

const Keys job_keys{"task",           "input.file",     "input.join",    "output.file",
                    "output.dataset", "output.combine", "output.preview"};

std::string read_dataset_name(Config& config) {
  std::string name;
  bool has_odd_part = false;
  for (const fs::path& part : fs::path(config.text("output.dataset", "/result")).relative_path()) {
    has_odd_part = has_odd_part || part.empty() || part == "." || part == "..";
    name += "/" + part.string();
  }
  if (name.empty() || has_odd_part)
    config.fail("output.dataset", R"(must be a name such as "/result")");
  return name;
}

fs::path read_output_path(Config& config, const std::string& key) {
  fs::path path = config.path(key);
  if (!path.has_filename()) config.fail(key, "must name a file, not a folder");
  if (find_placeholder(path.string()) != std::string::npos && !config.has("input.file")) {
    config.fail(key, "has {stem} or {folder}, which stand for names in input.file; add that key");
  }
  return path;
}

/// Null for HDF5, which any name gives that is not another format's.
const ResultFormat* choose_format(const Config& config, const fs::path& output,
                                  const TaskKind& task) {
  std::vector<std::string_view> endings{".h5"};
  for (const ResultFormat* format : task.formats) {
    endings.push_back(format->endings.front());
    if (!has_ending(output, format->endings)) continue;
    if (format->obstacle.empty()) return format;
    config.fail("output.file", fmt::format("is {}, but {}", format->name, format->obstacle));
  }
  if (has_foreign_ending(output) || has_ending(output, {".png"})) {
    config.fail("output.file",
                fmt::format("ends in {}, but it is written as HDF5; end it in {}, and name any "
                            "picture with output.preview",
                            output.extension().string(), fmt::join(endings, " or ")));
  }
  return nullptr;
}

fs::path read_preview_path(Config& config) {
  const std::string key = "output.preview";
  if (!config.has(key)) return {};
  fs::path path = read_output_path(config, key);
  if (has_foreign_ending(path)) {
    config.fail(key, fmt::format("ends in {}, but it is written as PNG; end it in .png",
                                 path.extension().string()));
  }
  return path;
}

/// The variant that the config selects, or else the plain kind.
const TaskKind& choose_kind(const Config& config, std::string_view name,
                            std::span<const TaskKind> tasks) {
  const auto variant = std::ranges::find_if(tasks, [&](const TaskKind& kind) {
    return kind.name == name && !kind.selected_by.empty() && config.has(kind.selected_by);
  });
  if (variant != tasks.end()) return *variant;
  return *std::ranges::find_if(
      tasks, [&](const TaskKind& kind) { return kind.name == name && kind.selected_by.empty(); });
}

struct Expansion {
  std::vector<InputFile> files;
  bool is_several = false;
};

Expansion expand_inputs(Config& config, const fs::path& output, const ResultFormat* format,
                        const fs::path& preview) {
  const std::string key = "input.file";
  if (!config.has(key)) return {{InputFile{}}};
  const auto is_own = [&](const fs::path& file) {
    return (fits_pattern(file, output) && read_identity(file, format)) ||
           (!preview.empty() && fits_pattern(file, preview) && io::is_own_png(file)) ||
           file.parent_path().extension() == partial_extension;
  };
  Expansion expansion{{}, config.is_list(key)};
  for (const std::string& text : config.texts(key)) {
    const fs::path plain = beneath(config.folder_of(key), text);
    std::error_code unreadable;
    if (!is_glob(text) || fs::exists(plain, unreadable)) {
      expansion.files.push_back({plain});
      continue;
    }
    std::vector<fs::path> matches = expand_glob(config.folder_of(key), text);
    const bool any_own = std::erase_if(matches, is_own) > 0;
    if (matches.empty()) {
      config.fail(key, fmt::format("matches no file{}: {}",
                                   any_own ? " but the job's own results" : "", plain.string()));
    }
    for (fs::path& match : matches) expansion.files.push_back({std::move(match)});
    expansion.is_several = true;
  }
  return expansion;
}

/// Several files must each bring data of their own.
void require_distinct_inputs(const Config& config, std::span<const InputFile> files, bool join) {
  const auto is_pattern = [](const fs::path& file) {
    return find_placeholder(file.string()) != std::string::npos;
  };
  if (files.size() > 1 && !config.reads_input_file() &&
      std::ranges::none_of(config.dataset_files(), is_pattern)) {
    config.fail(
        "input.file",
        fmt::format(
            "names {} files, but every dataset names a file of its own, so each would "
            "give the same numbers; write \"/\" for a .npy input itself, or put {{stem}} in a name",
            files.size()));
  }
  if (!join) return;
  std::set<fs::path> seen;
  for (const InputFile& file : files) {
    if (!seen.insert(real_path(file.path)).second)
      config.fail("input.file",
                  fmt::format("names {} twice, so it would count double", file.path.string()));
  }
}

void require_distinct_outputs(const Job& job) {
  std::map<fs::path, const Subjob*> writers;
  for (const Subjob& subjob : job.subjobs) {
    for (const fs::path& path : {subjob.output, subjob.preview}) {
      if (path.empty()) continue;
      const auto [found, is_new] = writers.emplace(real_path(path), &subjob);
      if (is_new) continue;
      if (found->second == &subjob)
        job.config.fail("output.preview", "must differ from output.file");
      job.config.fail(
          path == subjob.output ? "output.file" : "output.preview",
          fmt::format(
              "is {} for both {} and {}; put {{stem}} in it for the input's name, or {{folder}} "
              "for its folder's, or set input.join = true if they are one data set",
              path.string(), found->second->inputs.front().path.string(),
              subjob.inputs.front().path.string()));
    }
  }
}

}  // namespace

Job read_job(Config config, std::span<const TaskKind> tasks) {
  Job job{.config = std::move(config)};
  Keys keys = join_keys({job_keys, compute_keys});
  std::vector<std::string_view> names;
  for (const TaskKind& kind : tasks) {
    keys.insert(keys.end(), kind.keys.begin(), kind.keys.end());
    if (kind.selected_by.empty()) names.push_back(kind.name);
  }
  job.config.require_known_keys(std::move(keys));
  job.task_name = job.config.text("task");
  const TaskKind& task =
      choose_kind(job.config, names[job.config.index_of("task", job.task_name, names)], tasks);
  job.open = task.read(job.config);
  job.compute = read_compute(job.config);
  job.devices = read_devices(job.config);
  job.dataset = read_dataset_name(job.config);
  job.root_sum_of_squares =
      job.config.choice<bool>("output.combine", {{"none", false}, {"rss", true}});
  // A task of one item may offer its amplitude, which is the root sum of squares of that one.
  if (std::ranges::count(task.keys, "output.values") > 0 && job.config.has("output.values")) {
    job.root_sum_of_squares =
        job.root_sum_of_squares || job.config.text("output.values") == "amplitude";
  }
  job.output_pattern = read_output_path(job.config, "output.file");
  const ResultFormat* format = choose_format(job.config, job.output_pattern, task);
  const fs::path preview = read_preview_path(job.config);
  const bool join = job.config.flag("input.join", false);
  const Expansion inputs = expand_inputs(job.config, job.output_pattern, format, preview);
  job.config.require_all_used(job.task_name);
  require_distinct_inputs(job.config, inputs.files, join);

  job.is_batch = inputs.is_several && !join;
  for (const InputFile& file : inputs.files) {
    if (!join || job.subjobs.empty()) {
      job.subjobs.push_back({{}, file.fill_in(job.output_pattern), file.fill_in(preview), format});
    }
    job.subjobs.back().inputs.push_back(file);
  }
  require_distinct_outputs(job);
  return job;
}

std::vector<fs::path> Subjob::companions() const {
  if (format == nullptr || format->companions == nullptr) return {};
  return format->companions(real_path(output));
}

std::string Job::config_text(const Subjob& subjob) const {
  std::map<std::string, Config::Entry> replacements;
  if (config.has("input.file")) {
    Config::Entry& files = replacements["input.file"];
    files.is_list = subjob.inputs.size() > 1;
    for (const InputFile& input : subjob.inputs) files.values.emplace_back(input.path.string());
  }
  replacements["output.file"].values = {subjob.output.string()};
  if (!subjob.preview.empty()) replacements["output.preview"].values = {subjob.preview.string()};
  return config.resolved(replacements);
}

std::vector<fs::path> Job::named_inputs(const Subjob& subjob) const {
  std::vector<fs::path> files;
  for (const InputFile& input : subjob.inputs) {
    if (!input.path.empty()) files.push_back(input.path);
    for (const fs::path& own : config.dataset_files()) files.emplace_back(input.fill_in(own));
  }
  return files;
}

}  // namespace nufft::run
