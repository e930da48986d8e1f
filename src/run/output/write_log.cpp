#include "run/output/write_log.hpp"

#include <fcntl.h>
#include <zlib.h>

#include <algorithm>

#include "io/array.hpp"

namespace nufft::run {

namespace {

std::uint32_t checksum_in(const io::File& file, std::int64_t offset, std::int64_t count) {
  std::vector<std::byte> slab(std::min(count, io::slab_bytes));
  std::uint32_t sum = 0;
  for (std::int64_t done = 0; done < count; done += std::ssize(slab)) {
    slab.resize(std::min(std::ssize(slab), count - done));
    file.read(offset + done, slab.data(), std::ssize(slab));
    sum = checksum(sum, slab.data(), std::ssize(slab));
  }
  return sum;
}

}  // namespace

std::uint32_t checksum(std::uint32_t before, const void* bytes, std::int64_t count) {
  return count == 0 ? before : crc32_z(before, static_cast<const Bytef*>(bytes), count);
}

WriteLog::WriteLog(const std::filesystem::path& path, std::int64_t records)
    : file_(path, O_RDWR | O_CREAT | O_NOFOLLOW), stored_(records) {}

void WriteLog::record(int file, std::int64_t offset, const void* bytes, std::int64_t count) {
  constexpr std::size_t most_pending = 4096;
  if (count > 0) pending_.push_back({offset, count, file, checksum(0, bytes, count)});
  if (pending_.size() >= most_pending) flush(false);
}

void WriteLog::record(int file, const io::File& contents, std::int64_t offset, std::int64_t count) {
  if (count > 0) pending_.push_back({offset, count, file, checksum_in(contents, offset, count)});
}

void WriteLog::flush(bool durably) {
  file_.write(stored_ * sizeof(Record), pending_.data(), pending_.size() * sizeof(Record));
  stored_ += std::ssize(pending_);
  pending_.clear();
  if (durably) file_.sync();
}

bool WriteLog::holds_for(std::span<const io::File> files) const {
  if (file_.size() / std::int64_t{sizeof(Record)} < stored_) return false;
  for (std::int64_t index = 0; index < stored_; ++index) {
    Record record{};
    file_.read(index * sizeof record, &record, sizeof record);
    // No write of no bytes is recorded, so a record that has been zeroed fails too.
    if (record.file < 0 || record.file >= std::ssize(files) || record.offset < 0 ||
        record.count <= 0 || record.count > files[record.file].size() - record.offset ||
        checksum_in(files[record.file], record.offset, record.count) != record.checksum) {
      return false;
    }
  }
  return true;
}

}  // namespace nufft::run
