#include "run/output/batch_journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "config/paths.hpp"
#include "io/posix_file.hpp"
#include "run/output/checkpoint.hpp"
#include "run/output/result_file.hpp"
#include "run/output/work_folder.hpp"

namespace nufft::run {

namespace fs = std::filesystem;

BatchJournal::BatchJournal(const Job& job) : job_(&job) {
  const std::string pattern = real_path(job.output_pattern);
  const fs::path folder = fs::path(pattern.substr(0, find_placeholder(pattern))).parent_path();
  path_ = folder / fmt::format(".nufft-batch-1-{:016x}", stable_hash(pattern));
}

std::string BatchJournal::stored_config() const {
  if (!fs::exists(path_)) return {};
  const io::File file(path_, O_RDONLY);
  std::string text(file.size(), '\0');
  file.read(0, text.data(), std::ssize(text));
  return is_config(text) ? text : "";
}

void BatchJournal::begin(bool resume) const {
  // The list of files may grow, or lose a bad one.
  const std::string config = job_->config_text({{InputFile{}}, job_->output_pattern, {}});
  const std::string before = resume ? stored_config() : "";
  if (before.empty()) {
    io::make_folders(path_.parent_path());
    return io::replace_file(path_, fs::path(path_) += fmt::format(".{}", getpid()), config);
  }
  require_unchanged(config_change(before, config), "this batch");
  require_same_inputs();
}

void BatchJournal::require_same_inputs() const {
  const fs::file_time_type begun = fs::last_write_time(path_);
  const auto is_recent = [&](const fs::path& file) {
    std::error_code absent;
    return fs::last_write_time(file, absent) >= begun;
  };
  for (const Subjob& subjob : job_->subjobs) {
    std::optional<Identity> identity;
    if (const auto checkpoint = load_checkpoint(WorkFolder::path_for(subjob.output))) {
      identity = checkpoint->identity;
    } else if (is_recent(subjob.output)) {
      identity = read_identity(subjob.output);
    }
    if (identity) require_unchanged(input_change(identity->inputs), "this batch");
  }
}

void BatchJournal::finish() const {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace nufft::run
