#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "core/stopwatch.hpp"
#include "run/job.hpp"
#include "run/output/checkpoint.hpp"
#include "run/output/result_file.hpp"
#include "run/output/work_folder.hpp"
#include "run/output/write_log.hpp"
#include "run/scheduling/scheduler.hpp"

namespace nufft::run {

/// Builds one result from its pieces, in their order, and keeps what is needed to resume.
class Collector {
 public:
  /// Takes the output's lock. It then needs `begin` or a successful `resume`.
  Collector(const Subjob& subjob, const Task& task, ResultDescription description);

  /// Goes on from an earlier run's pieces; false where there are none, or they are damaged, which
  /// adds a warning. Their size is kept if it fits in the budget, and else the rest is cut as
  /// `fresh` is. Throws an InputError when the config, the input or the backend has changed.
  bool resume(const Schedule& fresh, const Budget& budget, std::vector<std::string>& warnings);
  void begin(const Schedule& schedule);
  [[nodiscard]] const Checkpoint& checkpoint() const { return checkpoint_; }

  /// Takes the next piece, and may write over its numbers.
  void add(std::byte* numbers, const Outcome& outcome);
  /// Keeps the finished pieces for a later run, as far as the disk allows.
  void suspend() noexcept;
  /// Drops them, where no run could go on from them.
  void abandon() noexcept { folder_.keep = false; }
  /// Gives the result and its preview their names. If the preview fails, the result is kept.
  /// Returns the task's findings.
  std::vector<std::string> finish();

 private:
  /// Gives a recurring chore a twentieth of the time at most.
  struct Pace {
    double least_seconds;
    double last_seconds = 0;
    Stopwatch since{};
    [[nodiscard]] bool is_due() const {
      return since.seconds() >= std::max(least_seconds, 20 * last_seconds);
    }
  };

  template <typename Real>
  void write_imaginary_parts(const Piece& piece, const std::complex<Real>* numbers);
  template <typename Real>
  void add_numbers(const Piece& piece, std::complex<Real>* numbers);
  template <typename Real>
  void add_squares(const Piece& piece, const std::complex<Real>* numbers);
  void write(int file, std::int64_t offset, const void* bytes, std::int64_t count);
  void write_rows(std::int64_t row, std::int64_t rows, const Range& outputs, const void* numbers);
  [[nodiscard]] bool reopen_files();
  void log_structure();
  void recut(const Schedule& fresh);
  void write_preview() const;
  [[nodiscard]] std::filesystem::path convert() const;
  void open_files(int flags);
  void save(bool durably);

  const Subjob* subjob_;
  const Task* task_;
  const TaskInfo* info_;
  ResultDescription description_;
  WorkFolder folder_;
  std::vector<io::File> files_;  ///< The result, and then a plain file for each extra dataset.
  WriteLog log_;
  Checkpoint checkpoint_;
  PartialSums sums_;
  bool sums_are_whole_ = true;  ///< False from the start of `add` until it has succeeded.
  Pace quick_saves_{0};
  Pace durable_saves_{10};
};

}  // namespace nufft::run
