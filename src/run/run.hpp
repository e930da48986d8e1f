#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "run/job.hpp"
#include "run/scheduling/pipeline.hpp"
#include "run/scheduling/ranks.hpp"

namespace nufft::run {

struct RunOptions {
  bool force = false;  ///< Replace outputs that are not this program's.
  bool resume = false;
  bool dry_run = false;  ///< Stop once the plan is known, and write nothing.
};

/// What became of one of a job's subjobs.
struct SubjobReport {
  std::optional<Failure> failure{};
  bool was_begun = true;  ///< False where `failure` is no fault of its own, but a GPU's before it.
  bool was_finished = false;  ///< An earlier run had done it all.
  std::string description{};
  Shape batch_shape{}, result_shape{};
  io::Element element{};
  double tolerance = 0;  ///< 0 where none is promised.
  Method method{};
  Schedule schedule{};
  std::int64_t resumed_pieces = 0;
  Timings timings{};
  std::vector<std::string> notes{}, warnings{}, findings{};

  void members(auto& visit) {
    visit(failure, was_begun, was_finished, description, batch_shape, result_shape, element,
          tolerance, method, schedule, resumed_pieces, timings, notes, warnings, findings);
  }
};

struct JobReport {
  std::optional<Failure> failure{};  ///< Of the job as a whole, before any subjob was begun.
  std::string backend{};             ///< Which ran, and why.
  int ranks = 1;
  std::vector<SubjobReport> subjobs{};  ///< One per subjob on the root, and none on other ranks.
};

struct Progress {
  double done = 0;     ///< The share of the job, from 0 to 1.
  double skipped = 0;  ///< The part of that which an earlier run did.
  double items = 0;    ///< Computed by this run.
  double bytes = 0;    ///< Read and written by this run.
};
using ProgressListener = std::function<void(const Progress&)>;

/// Every rank calls it with the same job. It throws only Interrupted, and reports all else.
JobReport run_job(const Job& job, const Ranks& ranks, const RunOptions& options,
                  const ProgressListener& listener);

}  // namespace nufft::run
