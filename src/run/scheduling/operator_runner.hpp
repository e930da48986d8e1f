#pragma once

#include <memory>

#include "run/task.hpp"

namespace nufft::run {

/// Computes a task's pieces on one device, from one thread: it applies the task's operator, or
/// hands it to the task's procedure.
class OperatorRunner {
 public:
  OperatorRunner(const Task& task, Device& device, const Setting& setting);

  /// Called before the first piece, and again whenever the geometry changes. The task may be that
  /// of a later file, where `TaskInfo::shares_operator` allows it.
  void set_geometry(const Task& task, const Piece& piece, std::shared_ptr<Geometry> geometry,
                    Outcome& outcome);
  /// Does the set-up that `compute` would otherwise begin with.
  void prepare(const Piece& piece);
  /// Overwrites `result` [items, outputs], from `values` [items, terms, values_per_term]. Both are
  /// in the device's memory. It may return with work still queued.
  void compute(const Piece& piece, ConstVectors values, Vectors result, Outcome& outcome);

  [[nodiscard]] Operator& piece_operator() const { return *operator_; }
  [[nodiscard]] const Geometry& geometry() const { return *geometry_; }

 private:
  Direction direction_;
  std::shared_ptr<const Geometry> geometry_;
  std::unique_ptr<Operator> operator_;
  std::unique_ptr<Procedure> procedure_;
};

}  // namespace nufft::run
