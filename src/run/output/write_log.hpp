#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/posix_file.hpp"

namespace nufft::run {

/// CRC-32, continued from that of the bytes before.
std::uint32_t checksum(std::uint32_t before, const void* bytes, std::int64_t count);

/// A file with the place and checksum of every write to the other files of a work folder. A resumed
/// run reads those places again, and so trusts nothing that has been damaged since.
class WriteLog {
 public:
  WriteLog() = default;
  /// Keeps the first `records` of what the file holds.
  WriteLog(const std::filesystem::path& path, std::int64_t records);

  /// `file` is the place in the list that `holds_for` is given.
  void record(int file, std::int64_t offset, const void* bytes, std::int64_t count);
  /// The same for what a file holds now.
  void record(int file, const io::File& contents, std::int64_t offset, std::int64_t count);
  [[nodiscard]] std::int64_t records() const { return stored_ + std::ssize(pending_); }
  void flush(bool durably);

  /// Whether the files still hold all that was recorded.
  [[nodiscard]] bool holds_for(std::span<const io::File> files) const;

 private:
  struct Record {
    std::int64_t offset, count;
    std::int32_t file;
    std::uint32_t checksum;
  };

  io::File file_;
  std::int64_t stored_ = 0;
  std::vector<Record> pending_;
};

}  // namespace nufft::run
