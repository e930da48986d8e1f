#pragma once

#include <memory>
#include <optional>

#include "check/check.hpp"
#include "job/in_memory.hpp"

namespace nufft::check {

/// One piece of a task as each side computes it, by one plan.
struct Trial {
  Trial(const job::Task& task, const Sides& sides, const job::Setting& setting,
        const job::Piece& piece);

  job::PieceResult cpu;
  std::optional<job::PieceResult> gpu;
};

struct Subject {
  std::shared_ptr<const job::Task> task;
  const Sides& sides;
  const Request& request;
  job::Setting setting;
  job::Piece piece;
};

/// Judges each side against the exact sum on a sample of outputs, and against the other on all.
/// `pictures` may be null.
void judge_transform(const Subject& subject, const Trial& trial, Report& report,
                     std::vector<Picture>* pictures);

/// For a task that solves: judges its operators as transforms, and the two solutions against each
/// other.
void judge_solver(const Subject& subject, const Trial& trial, Report& report,
                  std::vector<Picture>* pictures);

}  // namespace nufft::check
