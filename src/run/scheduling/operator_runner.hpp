#pragma once

#include <memory>
#include <optional>

#include "run/task.hpp"
#include "solve/conjugate_gradients.hpp"

namespace nufft::run {

/// Computes a task's pieces on one device, from one thread: it applies the task's operator, or
/// inverts it.
class OperatorRunner {
 public:
  OperatorRunner(const Task& task, Device& device, const Setting& setting);

  /// Called before the first piece, and again whenever the geometry changes. The task may be that
  /// of a later file, where `TaskInfo::shares_operator` allows it.
  void set_geometry(const Task& task, const Piece& piece, std::shared_ptr<Geometry> geometry, Outcome& outcome);
  /// Does the set-up that `compute` would otherwise begin with.
  void prepare(const Piece& piece);
  /// Overwrites `result` [items, outputs], from `values` [items, terms, values_per_term]. Both are
  /// in the device's memory. It may return with work still queued.
  void compute(const Piece& piece, ConstVectors values, Vectors result, Outcome& outcome);

  [[nodiscard]] Operator& piece_operator() const { return *operator_; }
  [[nodiscard]] const Geometry& geometry() const { return *geometry_; }

 private:
  void record(const Piece& piece, const SolverReport& report, Outcome& outcome) const;

  Direction direction_;
  std::optional<SolverOptions> solver_options_;
  std::shared_ptr<const Geometry> geometry_;
  std::unique_ptr<Operator> operator_;
  std::optional<ConjugateGradients> solver_;
};

}  // namespace nufft::run
