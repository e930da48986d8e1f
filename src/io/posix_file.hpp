#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace nufft::io {

/// An open file, read and written at given offsets. A full disk is a ResourceError.
class File {
 public:
  File() = default;
  /// `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  /// A file in `folder` that has no name, and goes when it is closed.
  static File scratch(const std::filesystem::path& folder);
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::int64_t size() const;
  void read(std::int64_t offset, void* to, std::int64_t bytes) const;
  void write(std::int64_t offset, const void* from, std::int64_t bytes) const;
  /// Starts to send a written range to the disk, which leaves less for `sync` to wait for.
  void start_sync(std::int64_t offset, std::int64_t bytes) const;
  void sync() const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// Makes `contents` appear under `path` all at once, by way of `temporary`.
void replace_file(const std::filesystem::path& path, const std::filesystem::path& temporary,
                  std::string_view contents);
/// Renames, and waits until the disk has the new name.
void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);
void make_folders(const std::filesystem::path& folder);

/// Throws the error that writing a file at `path`, and making its folders, would meet. It leaves
/// nothing behind.
void require_writable(const std::filesystem::path& path);
/// Throws a ResourceError, with the bytes needed, unless a file of `size` bytes, of which
/// `new_bytes` are still to be written, has room at `path`.
void require_room(const std::filesystem::path& path, double size, double new_bytes);

}  // namespace nufft::io
