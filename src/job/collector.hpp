#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "job/checkpoint.hpp"
#include "job/job.hpp"
#include "job/result_file.hpp"
#include "job/stopwatch.hpp"
#include "job/work_folder.hpp"

namespace nufft::job {

/// Builds one result from its pieces, in their order, and keeps what is needed to resume.
class Collector {
 public:
  /// Takes the output's lock. It then needs `begin` or a successful `resume`.
  Collector(const Unit& unit, const Layout& layout, ResultDescription description);

  /// Goes on from an earlier run's pieces; false where there are none. Throws an InputError when
  /// the config, the input or the backend has changed.
  bool resume(bool on_gpu);
  void begin(const Schedule& schedule);
  [[nodiscard]] const Checkpoint& checkpoint() const { return checkpoint_; }

  /// Takes the next piece, and may write over its numbers.
  void add(std::byte* numbers, const Outcome& outcome);
  /// Keeps the finished pieces for a later run, as far as the disk allows.
  void suspend() noexcept;
  /// Drops them, where no run could go on from them.
  void abandon() noexcept { folder_.keep = false; }
  /// Gives the result and its preview their names.
  void finish();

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
  void add_numbers(const Piece& piece, std::complex<Real>* numbers);
  template <typename Real>
  void add_squares(const Piece& piece, const std::complex<Real>* numbers);
  void write_rows(std::int64_t row, std::int64_t rows, const Range& outputs,
                  const void* numbers) const;
  void open_files(int flags);
  void save(bool durably);

  const Unit* unit_;
  const Layout* layout_;
  ResultDescription description_;
  WorkFolder folder_;
  File result_;
  std::vector<File> extras_;
  Checkpoint checkpoint_;
  PartialSums sums_;
  bool sums_are_whole_ = true;  ///< False from the start of `add` until it has succeeded.
  Pace quick_saves_{0};
  Pace durable_saves_{10};
};

}  // namespace nufft::job
