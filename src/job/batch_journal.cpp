#include "job/batch_journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "job/checkpoint.hpp"
#include "job/file.hpp"
#include "job/globs.hpp"
#include "job/result_file.hpp"
#include "job/work_folder.hpp"

namespace nufft::job {

namespace fs = std::filesystem;

BatchJournal::BatchJournal(const Job& job) : job_(&job) {
  const std::string pattern = real_path(job.output_pattern);
  const fs::path folder = fs::path(pattern.substr(0, find_placeholder(pattern))).parent_path();
  path_ = folder / fmt::format(".nufft-batch-1-{:016x}", stable_hash(pattern));
}

void BatchJournal::begin(bool resume) const {
  // The list of files may grow, or lose a bad one.
  const std::string config = job_->config_text({{InputFile{}}, job_->output_pattern, {}});
  if (!resume || !fs::exists(path_)) {
    make_folders(path_.parent_path());
    return replace_file(path_, fs::path(path_) += fmt::format(".{}", getpid()), config);
  }
  const File file(path_, O_RDONLY);
  std::string before(file.size(), '\0');
  file.read(0, before.data(), std::ssize(before));
  require_unchanged(config_change(before, config), "this batch");
  require_same_inputs();
}

void BatchJournal::require_same_inputs() const {
  const fs::file_time_type begun = fs::last_write_time(path_);
  const auto is_recent = [&](const fs::path& file) {
    std::error_code absent;
    return fs::last_write_time(file, absent) >= begun;
  };
  for (const Unit& unit : job_->units) {
    std::optional<Identity> identity;
    if (const auto checkpoint = load_checkpoint(WorkFolder::path_for(unit.output))) {
      identity = checkpoint->identity;
    } else if (is_recent(unit.output)) {
      identity = read_identity(unit.output);
    }
    if (identity) require_unchanged(input_change(identity->inputs), "this batch");
  }
}

void BatchJournal::finish() const {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace nufft::job
