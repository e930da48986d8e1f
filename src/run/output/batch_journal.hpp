#pragma once

#include <filesystem>

#include "run/job.hpp"

namespace nufft::run {

/// A small file beside the results of an unfinished batch, with the config that began it. It tells
/// this batch's results from older ones, which are simply computed again.
class BatchJournal {
 public:
  explicit BatchJournal(const Job& job);

  /// With `resume`, throws an InputError if the config has changed since the batch was begun, or
  /// an input that it has used.
  void begin(bool resume) const;
  void finish() const;

 private:
  /// Empty where the file is absent or damaged. Each result then speaks for itself.
  [[nodiscard]] std::string stored_config() const;
  void require_same_inputs() const;

  const Job* job_;
  std::filesystem::path path_;
};

}  // namespace nufft::run
