#include "io/posix_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "core/sizes.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_error(int code, std::string_view action, const fs::path& path) {
  const std::string message =
      fmt::format("cannot {} {}: {}", action, path.string(), std::strerror(code));
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) {
    throw ResourceError(message + "; make room on the disk, and run again with --resume");
  }
  if (code == EIO || code == ENOMEM || code == EMFILE || code == ENFILE) {
    throw ResourceError(message);
  }
  throw InputError(message);
}

fs::path nearest_existing_folder(const fs::path& path) {
  std::error_code absent;
  fs::path folder = path.parent_path();
  while (!fs::exists(folder, absent) && folder.has_relative_path()) folder = folder.parent_path();
  return folder;
}

/// A descriptor, or -1 with `errno` set. The file never has a name that a kill could leave behind,
/// except on a file system that needs one for a moment, such as NFS.
int open_unnamed(const fs::path& folder) {
  int descriptor = open((folder / ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor >= 0) return descriptor;
  std::string name = folder / ".nufft-XXXXXX";
  descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return descriptor;
}

}  // namespace

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

File File::scratch(const fs::path& folder) {
  File file;
  file.path_ = folder;
  file.descriptor_ = open_unnamed(folder);
  if (file.descriptor_ < 0) file.fail("make a scratch file in");
  return file;
}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (is_open()) close(descriptor_);
}

void File::fail(std::string_view action) const { throw_error(errno, action, path_); }

std::int64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail("read");
  return status.st_size;
}

void File::read(std::int64_t offset, void* to, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(descriptor_, static_cast<char*>(to) + done, bytes - done, offset + done);
    if (count == 0) throw InputError(fmt::format("{} is cut short", path_.string()));
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) done += count;
  }
}

void File::write(std::int64_t offset, const void* from, std::int64_t bytes) const {
  for (std::int64_t done = 0; done < bytes;) {
    const ssize_t count =
        pwrite(descriptor_, static_cast<const char*>(from) + done, bytes - done, offset + done);
    if (count < 0 && errno != EINTR) fail("write");
    if (count > 0) done += count;
  }
}

void File::start_sync(std::int64_t offset, std::int64_t bytes) const {
  sync_file_range(descriptor_, offset, bytes, SYNC_FILE_RANGE_WRITE);
}

void File::sync() const {
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail("write");
}

void replace_file(const fs::path& path, const fs::path& temporary, std::string_view contents) {
  try {
    const File file(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
    file.write(0, contents.data(), std::ssize(contents));
    file.sync();
    rename_durably(temporary, path);
  } catch (const Error&) {
    unlink(temporary.c_str());
    throw;
  }
}

void rename_durably(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) throw_error(errno, "write", to);
  // A folder that may be written but not listed cannot be opened; the rename stands all the same.
  if (access(to.parent_path().c_str(), R_OK) == 0) File(to.parent_path(), O_RDONLY).sync();
}

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw_error(error.value(), "make the folder", folder);
}

void require_writable(const fs::path& path) {
  const fs::path folder = nearest_existing_folder(path);
  const long longest_name = pathconf(folder.c_str(), _PC_NAME_MAX);
  for (const fs::path& name : path.lexically_relative(folder)) {
    if (longest_name > 0 && std::ssize(name.native()) > longest_name)
      throw_error(ENAMETOOLONG, "write", path);
  }
  const int descriptor = open_unnamed(folder);
  if (descriptor < 0) throw_error(errno, "write", path);
  close(descriptor);
}

void require_room(const fs::path& path, double size, double new_bytes) {
  const auto refuse = [&](double needed, std::string_view limit, double bytes) {
    throw ResourceError(fmt::format(
        "{} needs {} ({:.0f} bytes) of disk space, but {} {}; make room, or write it elsewhere",
        path.string(), format_bytes(needed), needed, limit, format_bytes(bytes)));
  };
  rlimit most{};
  if (getrlimit(RLIMIT_FSIZE, &most) == 0 && size > static_cast<double>(most.rlim_cur)) {
    refuse(size, "the limit on file size is", static_cast<double>(most.rlim_cur));
  }
  std::error_code error;
  const fs::space_info space = fs::space(nearest_existing_folder(path), error);
  // Some network file systems report no size at all.
  if (!error && space.capacity > 0 && new_bytes > static_cast<double>(space.available)) {
    refuse(new_bytes, "the free space is", static_cast<double>(space.available));
  }
}

}  // namespace nufft::io
