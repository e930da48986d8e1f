#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "io/posix_file.hpp"
#include "run/scheduling/schedule.hpp"

namespace nufft::run {

/// Reads the values of one worker's pieces, in the way that suits how the file stores them.
class ValueReader {
 public:
  ValueReader(const Task& task, const Schedule& schedule, std::filesystem::path scratch_folder);

  /// The buffer holds the schedule's largest piece, and all of it may be written.
  void read(const Piece& piece, std::span<std::byte> buffer);

 private:
  void read_in_parallel(const Piece& piece, std::byte* values) const;
  void unpack_band(const Range& items, std::span<std::byte> buffer);
  [[nodiscard]] std::int64_t offset_in_band(std::int64_t item, std::int64_t term) const;

  const Task* task_;
  Schedule schedule_;
  std::int64_t term_bytes_;
  std::filesystem::path scratch_folder_;
  io::File scratch_;  ///< [band_.count, terms]
  Range band_;
};

}  // namespace nufft::run
