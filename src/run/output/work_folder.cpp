#include "run/output/work_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "config/paths.hpp"
#include "nufft/errors.hpp"
#include "run/output/checkpoint.hpp"
#include "run/output/result_file.hpp"

namespace nufft::run {

namespace fs = std::filesystem;

fs::path WorkFolder::path_for(const fs::path& output) {
  return real_path(output) += partial_extension;
}

WorkFolder::WorkFolder(const fs::path& output) : path_(path_for(output)) {
  // A run that is just finishing removes the folder and the lock's file, so look again.
  for (int attempt = 1;; ++attempt) {
    try {
      io::make_folders(path_);
      lock_ = io::File(path_ / "lock", O_RDWR | O_CREAT | O_NOFOLLOW);
    } catch (const InputError&) {
      if (attempt >= 3) throw;
      continue;
    }
    // Any other error is from a file system without locks.
    if (flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw InputError(fmt::format(
          "another run is writing {}; wait for it to end, or choose another output.file",
          output.string()));
    }
    struct stat held{}, named{};
    fstat(lock_.descriptor(), &held);
    if (stat((path_ / "lock").c_str(), &named) == 0 && named.st_ino == held.st_ino) break;
  }
  keep = has_checkpoint(path_);
}

void WorkFolder::clear() const {
  remove_checkpoints(path_);  // First, since they vouch for the rest.
  fs::remove(path_ / "result");
  fs::remove(path_ / "checksums");
  fs::remove_all(path_ / "converted");
  for (int extra = 0; fs::remove(path_ / fmt::format("extra{}", extra));) ++extra;
}

WorkFolder::~WorkFolder() {
  if (keep) return;
  try {
    clear();
    fs::remove(path_ / "lock");
    lock_ = {};  // NFS keeps a hidden file while this is open.
    fs::remove(path_);
  } catch (...) {
    return;  // What stays behind does no harm.
  }
}

}  // namespace nufft::run
