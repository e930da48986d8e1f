#include "run/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/compute_keys.hpp"
#include "config/paths.hpp"
#include "run/output/safety.hpp"
#include "run/output/result_file.hpp"
#include "nufft/errors.hpp"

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

/// `format` is what the file is written as, whatever its name.
fs::path read_output_path(Config& config, const std::string& key, const OutputFormat& format) {
  fs::path path = config.path(key);
  if (!path.has_filename()) config.fail(key, "must name a file, not a folder");
  if (format.is_belied_by(path)) {
    config.fail(key, fmt::format("ends in {}, but it is written as {}; {}",
                                 path.extension().string(), format.name, format.advice));
  }
  if (find_placeholder(path.string()) != std::string::npos && !config.has("input.file")) {
    config.fail(key, "has {stem} or {folder}, which stand for names in input.file; add that key");
  }
  return path;
}

struct Expansion {
  std::vector<InputFile> files;
  bool is_several = false;
};

Expansion expand_inputs(Config& config, const fs::path& output, const fs::path& preview) {
  const std::string key = "input.file";
  if (!config.has(key)) return {{InputFile{}}};
  const auto is_own = [&](const fs::path& file) {
    return (fits_pattern(file, output) && read_identity(file)) ||
           (!preview.empty() && fits_pattern(file, preview) && is_preview(file)) ||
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
      if (found->second == &subjob) job.config.fail("output.preview", "must differ from output.file");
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
  for (const TaskKind& task : tasks) {
    keys.insert(keys.end(), task.keys.begin(), task.keys.end());
    names.push_back(task.name);
  }
  job.config.require_known_keys(std::move(keys));
  job.task_name = job.config.text("task");
  job.open = tasks[job.config.index_of("task", job.task_name, names)].read(job.config);
  job.compute = read_compute(job.config);
  job.devices = read_devices(job.config);
  job.dataset = read_dataset_name(job.config);
  job.root_sum_of_squares =
      job.config.choice<bool>("output.combine", {{"none", false}, {"rss", true}});
  job.output_pattern = read_output_path(job.config, "output.file", result_format);
  const fs::path preview = job.config.has("output.preview")
                               ? read_output_path(job.config, "output.preview", preview_format)
                               : "";
  const bool join = job.config.flag("input.join", false);
  const Expansion inputs = expand_inputs(job.config, job.output_pattern, preview);
  job.config.require_all_used(job.task_name);
  require_distinct_inputs(job.config, inputs.files, join);

  job.is_batch = inputs.is_several && !join;
  for (const InputFile& file : inputs.files) {
    if (!join || job.subjobs.empty()) {
      job.subjobs.push_back({{}, file.fill_in(job.output_pattern), file.fill_in(preview)});
    }
    job.subjobs.back().inputs.push_back(file);
  }
  require_distinct_outputs(job);
  return job;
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
